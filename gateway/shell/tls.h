// TLS for the TCP transport.
#pragma once

#include "gateway/shell/certificate.h"
#include "gateway/shell/listener.h"

typedef struct tls tls_t;

tls_t *tls_new(certificate_t *certificate);
// Only after its clients are gone.
void tls_destroy(tls_t **tls);
adopter_t tls_adopter(tls_t *tls);
