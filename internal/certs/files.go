package certs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

const maxFileBytes = 16 << 20

// readFile refuses what could keep it reading for ever, since CONFIG SET may name any path.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxFileBytes>>20)
	}
	content, err := os.ReadFile(path)
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func readAuthorities(file, dir string) (all []*x509.Certificate, err error) {
	if file != "" {
		if all, err = readCertificates(file); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		} else if len(all) == 0 {
			return nil, fmt.Errorf("tls-ca-cert-file: %s holds no certificate in PEM", file)
		}
	}
	if dir == "" {
		return all, nil
	}
	paths, err := trustedFiles(dir)
	for i := 0; i < len(paths) && err == nil; i++ {
		var more []*x509.Certificate
		more, err = readCertificates(paths[i])
		all = append(all, more...)
	}
	if err != nil {
		return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
	}
	return all, nil
}

// readCertificates fails for a file that is cut short, as one that is being written
// may be: to take its beginning would shut out the clients of the rest.
func readCertificates(path string) (all []*x509.Certificate, err error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	for {
		var block *pem.Block
		switch block, content = pem.Decode(content); {
		case block == nil && bytes.Contains(content, []byte("-----BEGIN")):
			return nil, fmt.Errorf("%s ends in a damaged PEM block", path)
		case block == nil:
			return all, nil
		case block.Type == "CERTIFICATE":
			// A system's bundle may hold old roots that Go does not parse.
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
				all = append(all, certificate)
			}
		}
	}
}

var (
	hashedName = regexp.MustCompile(`^[0-9a-f]{8}\.\d+$`)
	plainName  = regexp.MustCompile(`(?i)^[^.].*\.(crt|cer|pem)$`)
)

// trustedFiles returns the files that `openssl rehash` named, which are all that
// OpenSSL reads. A directory with none, such as a mounted secret, gives its
// certificates' files instead. A link whose target has gone is a retired authority.
func trustedFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var hashed, plain []string
	var rehashed bool
	for _, entry := range entries {
		path, isHashed := filepath.Join(dir, entry.Name()), hashedName.MatchString(entry.Name())
		rehashed = rehashed || isHashed
		switch info, err := os.Stat(path); {
		case os.IsNotExist(err) || err == nil && info.IsDir():
		case isHashed:
			hashed = append(hashed, path)
		case plainName.MatchString(entry.Name()):
			plain = append(plain, path)
		}
	}
	if rehashed {
		return hashed, err
	}
	return plain, err
}
