#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "describe/scan.h"

static CatalogScan
open_with_keys(Oid catalog, Oid index, AttrNumber column, const Oid *oids, int count)
{
	CatalogScan scan = {.catalog = table_open(catalog, AccessShareLock)};
	ScanKeyData keys[2];

	for (int i = 0; i < count; i++)
		ScanKeyInit(&keys[i], (AttrNumber) (column + i), BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(oids[i]));
	scan.scan = systable_beginscan(scan.catalog, index, OidIsValid(index), NULL, count, keys);
	return scan;
}

CatalogScan
scan_open(Oid catalog, Oid index, AttrNumber column, Oid oid)
{
	return open_with_keys(catalog, index, column, &oid, OidIsValid(index) ? 1 : 0);
}

CatalogScan
scan_open_pair(Oid catalog, Oid index, AttrNumber column, Oid first, Oid second)
{
	Oid oids[] = {first, second};

	return open_with_keys(catalog, index, column, oids, lengthof(oids));
}

void *
scan_next(CatalogScan *scan)
{
	/*
	 * While a transaction in progress is decoded, the server lets only catalog scans fetch rows. It
	 * knows them by this flag, which a scan inside our loop has cleared when it ended.
	 */
	if (TransactionIdIsValid(CheckXidAlive))
		bsysscan = true;
	scan->tuple = systable_getnext(scan->scan);
	return HeapTupleIsValid(scan->tuple) ? GETSTRUCT(scan->tuple) : NULL;
}

char *
scan_text(CatalogScan *scan, AttrNumber column)
{
	bool null;
	Datum value = heap_getattr(scan->tuple, column, RelationGetDescr(scan->catalog), &null);

	return null ? NULL : TextDatumGetCString(value);
}

void
scan_close(CatalogScan *scan)
{
	systable_endscan(scan->scan);
	table_close(scan->catalog, AccessShareLock);
}
