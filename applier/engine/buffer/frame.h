/*
 * A frame is one message of the buffer: some whole transactions, or a piece of a large one. Its key
 * says where it belongs, and its value has the records of model/record.h, compressed and sealed.
 */
#ifndef ENGINE_BUFFER_FRAME_H
#define ENGINE_BUFFER_FRAME_H

#include "base/format/digest.h"
#include "model/record.h"

/* A frame holds at most twice this many bytes of records. */
#define FRAME_BYTES ((size_t) 256 * 1024)

typedef struct Frame
{
	int64_t epoch;	  /* tells the capture's slot from its earlier ones */
	uint32_t session; /* of the capture, which counts them */
	uint32_t piece;	  /* from 1, of one transaction; 0 for whole ones */

	/* One past the commit of the last transaction before this frame, and of the last in it. */
	Position follows;
	Position leads;

	/* The frames up to this one, or to its last piece, have all that committed before it. */
	Position until;
} Frame;

/* It replaces what the buffer held. */
Value frame_print_key(const Frame *frame, Buffer *space);

/* Returns false for a message that no capture has written. */
MUST_CHECK bool frame_parse_key(Value key, Frame *frame);

typedef struct Codec Codec;

/* The root is that of the source, and the secret, which may be NULL, that of the configuration. */
Codec *codec_new(const void *ctx, Digest root, const char *secret);

/* A text that is the same for two codecs only if one can unpack what the other has packed. */
const char *codec_name(const Codec *codec);

/* The result lasts until the next call. */
Value codec_pack(Codec *codec, const char *data, size_t length);

/* Appends to the buffer. Returns false if the bytes are damaged, or another codec's. */
MUST_CHECK bool codec_unpack(Codec *codec, Value packed, Buffer *out);

#endif
