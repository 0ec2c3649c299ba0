/* The files in page/, which the assembler takes into the program as they are. */
#include "base/embed.h"
#include "web/routes.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SVG "image/svg+xml"
#define SCRIPT "text/javascript; charset=utf-8"

/* clang-format off */
#define FILES(X) \
	X(index, "index.html", HTML) \
	X(style, "console.css", CSS) \
	X(icon, "icon.svg", SVG) \
	X(console, "console.js", SCRIPT) \
	X(api, "api.js", SCRIPT) \
	X(status, "status.js", SCRIPT) \
	X(answers, "answers.js", SCRIPT) \
	X(confirm, "confirm.js", SCRIPT) \
	X(elements, "elements.js", SCRIPT) \
	X(format, "format.js", SCRIPT) \
	X(chart, "chart.js", SCRIPT) \
	X(overview, "overview.js", SCRIPT) \
	X(pause, "pause.js", SCRIPT) \
	X(tables, "tables.js", SCRIPT) \
	X(strategies, "strategies.js", SCRIPT) \
	X(history, "history.js", SCRIPT)

#define EMBED(name, file, type) \
	extern const char page_##name[]; \
	EMBED_TEXT(page_##name, "web/page/" file);
#define LIST(name, file, type) {"/" file, type, page_##name},

FILES(EMBED)

static const struct
{
	const char *path;
	const char *type;
	const char *body;
} files[] = {FILES(LIST)};
/* clang-format on */

Response
page_find(const char *path)
{
	for (size_t i = 0; i < LENGTH_OF(files); i++)
		if (text_equal(text_equal(path, "/") ? "/index.html" : path, files[i].path))
			return (Response){MHD_HTTP_OK, files[i].type, files[i].body};
	return (Response){0};
}
