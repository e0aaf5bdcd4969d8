// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bus/credentials.h"
#include "daemon/system.h"

#define MAX_FILE_BYTES 65536

static char *read_file(const char *folder, const char *name)
{
	char path[PATH_MAX];
	char *text = calloc(MAX_FILE_BYTES + 1, 1);
	FILE *file;
	int problem = 0;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = text ? fopen(path, "re") : NULL;
	if (file && fread(text, 1, MAX_FILE_BYTES, file) == MAX_FILE_BYTES)
		problem = EFBIG;
	else if (!file || ferror(file))
		problem = errno;
	if (file)
		fclose(file);
	if (!problem)
		return text;
	log_line("cannot read %s/%s: %s", folder, name, strerror(problem));
	free(text);
	return NULL;
}

static X509 *parse_certificate(const char *text)
{
	BIO *input = BIO_new_mem_buf(text, -1);
	X509 *certificate = input ? PEM_read_bio_X509(input, NULL, NULL, NULL) : NULL;

	BIO_free(input);
	return certificate;
}

static EVP_PKEY *parse_key(const char *text)
{
	BIO *input = BIO_new_mem_buf(text, -1);
	/* With no passphrase, OpenSSL would ask for one on the terminal. */
	EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, "") : NULL;

	BIO_free(input);
	return key;
}

static bool read_name(const X509 *certificate, char name[FABRIC_MAX_NAME + 1])
{
	X509_NAME *subject = X509_get_subject_name(certificate);
	int length = X509_NAME_get_text_by_NID(subject, NID_commonName, NULL, 0);

	X509_NAME_get_text_by_NID(subject, NID_commonName, name, FABRIC_MAX_NAME + 1);
	return length == (int)strlen(name) && fabric_name_is_valid(name);
}

static time_t expiry_of(const X509 *certificate)
{
	struct tm end;

	return ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) ? timegm(&end) : 0;
}

/* Fills in the name and the expiry. Returns what is wrong with the files, or NULL. */
static const char *examine(struct credentials *credentials)
{
	X509 *authority = parse_certificate(credentials->authority);
	X509 *certificate = parse_certificate(credentials->certificate);
	EVP_PKEY *key = parse_key(credentials->key);
	const char *problem = NULL;

	if (!authority)
		problem = "ca.pem holds no certificate";
	else if (!certificate)
		problem = "cert.pem holds no certificate";
	else if (!key)
		problem = "key.pem holds no unencrypted key";
	else if (!X509_check_private_key(certificate, key))
		problem = "key.pem is not the key of cert.pem";
	else if (!read_name(certificate, credentials->name))
		problem = "cert.pem needs a common name of up to 63 letters, digits, - _ and dots";
	else
		credentials->expiry = MIN(expiry_of(certificate), expiry_of(authority));
	X509_free(authority);
	X509_free(certificate);
	EVP_PKEY_free(key);
	return problem;
}

bool credentials_read(struct credentials *credentials, const char *folder)
{
	const char *problem;

	/* libnats's threads may still be using OpenSSL as we exit. This is its first use. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	*credentials = (struct credentials){ .authority = read_file(folder, "ca.pem") };
	if (credentials->authority)
		credentials->certificate = read_file(folder, "cert.pem");
	if (credentials->certificate)
		credentials->key = read_file(folder, "key.pem");
	if (!credentials->key)
		return false;
	problem = examine(credentials);
	if (problem)
		log_line("%s/%s", folder, problem);
	return !problem;
}
