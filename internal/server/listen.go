package server

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/sheafdb/sheaf/internal/config"
)

// A secureListener's clients speak TLS, with the certificates in force as each connects.
type secureListener struct{ net.Listener }

// Listen opens every listener that the settings ask for, or none. Their TLS files
// must have been loaded.
func Listen(s *config.Settings) (listeners []net.Listener, err error) {
	defer func() {
		if err != nil {
			for _, listener := range listeners {
				listener.Close()
			}
			listeners = nil
		}
	}()
	if listeners, err = listenTCP(nil, s.Bind, s.Port, false); err != nil {
		return listeners, err
	}
	if listeners, err = listenTCP(listeners, s.Bind, s.TLSPort, true); err != nil {
		return listeners, err
	}
	if listeners, err = listenTCP(listeners, s.Bind, s.SentinelPort, s.TLSPort != 0); err != nil {
		return listeners, err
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

func listenTCP(listeners []net.Listener, hosts []string, port int64, secure bool) ([]net.Listener, error) {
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
		case secure:
			listener = secureListener{listener}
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
