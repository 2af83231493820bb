#!/bin/sh
# Makes, or renews, the certificate that docker-compose.tls.yml gives every container. It is its own authority.
set -eu
cd "$(dirname "$0")/secrets"
names=DNS:scheduler,DNS:gateway,DNS:consolidator,DNS:evidence,DNS:postgres,DNS:localhost,IP:127.0.0.1
openssl req -x509 -newkey rsa:3072 -nodes -days 825 -subj /CN=rootward -addext "subjectAltName=$names" \
    -keyout tls_key -out tls_cert
# As for the other secrets: the containers' users must read them, and the folder keeps people out.
chmod 644 tls_key tls_cert
