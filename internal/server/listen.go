package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/sheafdb/sheaf/internal/config"
)

// Listen opens every listener that the settings ask for, or none.
func Listen(s *config.Settings) (listeners []net.Listener, err error) {
	defer func() {
		if err != nil {
			for _, listener := range listeners {
				listener.Close()
			}
			listeners = nil
		}
	}()
	if listeners, err = listenTCP(nil, s.Bind, s.Port, nil); err != nil {
		return listeners, err
	}
	if s.TLSPort != 0 {
		secure, err := tlsConfig(s)
		if err != nil {
			return listeners, err
		}
		if listeners, err = listenTCP(listeners, s.Bind, s.TLSPort, secure); err != nil {
			return listeners, err
		}
	}
	if s.UnixSocket != "" {
		listener, err := listenUnix(s.UnixSocket, fs.FileMode(s.UnixSocketPerm))
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, listener)
	}
	if len(listeners) == 0 {
		return nil, errors.New("there is nothing to listen on: set port, tls-port or unixsocket")
	}
	return listeners, nil
}

// wildcards are Redis's spellings of "every address".
var wildcards = map[string]string{"*": "0.0.0.0", "::*": "::"}

func listenTCP(listeners []net.Listener, hosts []string, port int64, secure *tls.Config) ([]net.Listener, error) {
	if port == 0 {
		return listeners, nil
	}
	for _, host := range hosts {
		host, optional := strings.CutPrefix(host, "-")
		if wildcard, ok := wildcards[host]; ok {
			host = wildcard
		}
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		listener, err := net.Listen(network, net.JoinHostPort(host, strconv.FormatInt(port, 10)))
		switch {
		case optional && (errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT)):
			continue
		case err != nil:
			return listeners, err
		case secure != nil:
			listener = tls.NewListener(listener, secure)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func listenUnix(path string, mode fs.FileMode) (net.Listener, error) {
	// A server that was killed leaves its socket behind. A live one keeps it.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if live, err := net.Dial("unix", path); err == nil {
			live.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}
	listener, err := net.Listen("unix", path)
	if err == nil && mode != 0 {
		if err = os.Chmod(path, mode); err != nil {
			listener.Close()
		}
	}
	return listener, err
}

var (
	tlsVersions = map[string]uint16{"tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	clientAuths = map[string]tls.ClientAuthType{
		"no": tls.NoClientCert, "optional": tls.VerifyClientCertIfGiven, "yes": tls.RequireAndVerifyClientCert,
	}
)

func tlsConfig(s *config.Settings) (*tls.Config, error) {
	if s.TLSCertFile == "" || s.TLSKeyFile == "" {
		return nil, errors.New("tls-port needs tls-cert-file and tls-key-file")
	}
	certificate, err := tls.LoadX509KeyPair(s.TLSCertFile, s.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: clientAuths[s.TLSAuthClients]}
	for name := range strings.FieldsSeq(s.TLSProtocols) {
		version, ok := tlsVersions[strings.ToLower(name)]
		if !ok {
			return nil, fmt.Errorf("tls-protocols: %q is not supported; use TLSv1.2 or TLSv1.3", name)
		}
		if secure.MaxVersion = max(secure.MaxVersion, version); secure.MinVersion == 0 || version < secure.MinVersion {
			secure.MinVersion = version
		}
	}
	if secure.ClientAuth != tls.NoClientCert {
		secure.ClientCAs, err = authorities(s.TLSCACertFile, s.TLSCACertDir)
	}
	return secure, err
}

func authorities(file, dir string) (*x509.CertPool, error) {
	var paths []string
	if file != "" {
		paths = append(paths, file)
	}
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
		for _, entry := range entries {
			if !entry.IsDir() {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	pool, found := x509.NewCertPool(), false
	for _, path := range paths {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading an authority's certificate: %w", err)
		}
		found = pool.AppendCertsFromPEM(pem) || found
	}
	if !found {
		return nil, errors.New("checking clients needs a PEM certificate in tls-ca-cert-file or tls-ca-cert-dir; or set tls-auth-clients to no")
	}
	return pool, nil
}
