// Base64 with the URL alphabet and no padding (RFC 4648, section 5), as in a JWT.
#pragma once

#include "base/bytes.h"

// Both append to `out`.
void base64url_encode(bytes_t bytes, buffer_t *out);
bool base64url_decode(bytes_t text, buffer_t *out);
