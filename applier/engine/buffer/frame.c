#include "engine/buffer/frame.h"

#include <lz4.h>

#include "base/format/seal.h"
#include "source/translate/emit.h"

#define KEY_START "DL\1" /* with the format's version */
#define KEY_START_BYTES 3
#define KEY_BYTES (KEY_START_BYTES + 40)

struct Codec
{
	Seal *seal;
	Digest name;
	Buffer compressed; /* after the length that it had */
	Buffer sealed;
};

Value
frame_print_key(const Frame *frame, Buffer *space)
{
	space->length = 0;
	buffer_add_text(space, KEY_START);
	emit_number(space, (uint64_t) frame->epoch, sizeof(frame->epoch));
	emit_number(space, frame->session, sizeof(frame->session));
	emit_number(space, frame->piece, sizeof(frame->piece));
	emit_number(space, frame->follows, sizeof(frame->follows));
	emit_number(space, frame->leads, sizeof(frame->leads));
	emit_number(space, frame->until, sizeof(frame->until));
	return (Value){space->data, (int32_t) space->length};
}

bool
frame_parse_key(Value key, Frame *frame)
{
	if (key.length != KEY_BYTES || memcmp(key.data, KEY_START, KEY_START_BYTES) != 0)
		return false;

	const char *at = key.data + KEY_START_BYTES;

	*frame =
		(Frame){(int64_t) record_read_64(at), record_read_32(at + 8),  record_read_32(at + 12),
				record_read_64(at + 16),	  record_read_64(at + 24), record_read_64(at + 32)};
	return true;
}

Codec *
codec_new(const void *ctx, Digest root, const char *secret)
{
	Codec *codec = NEW(ctx, Codec);
	Digest phrase = secret ? digest_stretched(secret, root.hex) : root;

	codec->seal = seal_new(codec, phrase.hex);
	codec->name = digest_keyed(phrase.hex, "name", strlen("name"));
	codec->compressed = codec->sealed = buffer_make(codec);
	return codec;
}

const char *
codec_name(const Codec *codec)
{
	return codec->name.hex;
}

Value
codec_pack(Codec *codec, const char *data, size_t length)
{
	Buffer *compressed = &codec->compressed;
	int most = LZ4_compressBound((int) length);

	compressed->length = codec->sealed.length = 0;
	emit_number(compressed, length, sizeof(uint32_t));

	char *out = buffer_reserve(compressed, (size_t) most);

	compressed->length += (size_t) LZ4_compress_default(data, out, (int) length, most);
	seal_close(codec->seal, compressed->data, compressed->length, &codec->sealed);
	return (Value){codec->sealed.data, (int32_t) codec->sealed.length};
}

bool
codec_unpack(Codec *codec, Value packed, Buffer *out)
{
	Buffer *compressed = &codec->compressed;

	compressed->length = 0;
	if (!seal_open(codec->seal, packed.data, (size_t) packed.length, compressed) ||
		compressed->length < sizeof(uint32_t))
		return false;

	int length = (int) record_read_32(compressed->data);

	if (length < 0 || LZ4_decompress_safe(
						  compressed->data + sizeof(uint32_t), buffer_reserve(out, (size_t) length),
						  (int) (compressed->length - sizeof(uint32_t)), length) != length)
		return false;
	out->length += (size_t) length;
	return true;
}
