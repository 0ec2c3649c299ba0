#include "postgres.h"

#include "executor/executor.h"
#include "executor/spi.h"
#include "utils/builtins.h"

#include "capture/listing.h"

Listing
listing_open(Oid function)
{
	ReturnSetInfo result = {
		.type = T_ReturnSetInfo,
		.econtext = CreateStandaloneExprContext(),
		.allowedModes = SFRM_Materialize,
	};
	FmgrInfo info;

	LOCAL_FCINFO(call, 0);

	fmgr_info(function, &info);
	InitFunctionCallInfoData(*call, &info, 0, InvalidOid, NULL, (Node *) &result);
	FunctionCallInvoke(call);
	return (Listing){result.setResult,
					 MakeSingleTupleTableSlot(result.setDesc, &TTSOpsMinimalTuple)};
}

bool
listing_next(Listing *listing)
{
	return tuplestore_gettupleslot(listing->rows, true, false, listing->row);
}

void
listing_close(Listing *listing)
{
	ExecDropSingleTupleTableSlot(listing->row);
	tuplestore_end(listing->rows);
}

static Datum
read_column(const Listing *listing, const char *column)
{
	bool null;
	Datum value =
		slot_getattr(listing->row, SPI_fnumber(listing->row->tts_tupleDescriptor, column), &null);

	return null ? (Datum) 0 : value;
}

Oid
listing_oid(const Listing *listing, const char *column)
{
	return DatumGetObjectId(read_column(listing, column));
}

bool
listing_flag(const Listing *listing, const char *column)
{
	return DatumGetBool(read_column(listing, column));
}

const char *
listing_text(const Listing *listing, const char *column)
{
	Datum value = read_column(listing, column);

	return value != (Datum) 0 ? TextDatumGetCString(value) : "";
}
