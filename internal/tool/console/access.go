package console

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/netutil"

	"github.com/sheafdb/sheaf/internal/config"
)

// MaxConnections bounds the console's clients; more wait their turn.
const MaxConnections = 256

// Listen opens the address in the setting http. Without a password it must be a
// loopback one.
func Listen(s *config.Settings) (net.Listener, error) {
	addr, err := net.ResolveTCPAddr("tcp", s.HTTP)
	if err != nil {
		return nil, fmt.Errorf("http: %w; give a host and a port, such as 127.0.0.1:6380", err)
	}
	if !addr.IP.IsLoopback() && s.RequirePass == "" && s.ACLFile == "" && len(s.Users) == 0 {
		return nil, errors.New("http: without requirepass or users the console listens only on loopback, such as 127.0.0.1:6380")
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	return netutil.LimitListener(listener, MaxConnections), nil
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func hostOf(hostAndPort string) string { return (&url.URL{Host: hostAndPort}).Hostname() }

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

// needKnownHost keeps out a web page that has pointed its own name at this address.
func (c *Console) needKnownHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, host := c.keyspace.Settings().Get(), hostOf(r.Host)
		known := append([]string{"localhost", hostOf(s.HTTP)}, s.HTTPHosts...)
		if reached, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
			known = append(known, hostOf(reached.String()))
		}
		if !isLoopback(host) && (host == "" || !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, host) })) {
			http.Error(w, "This Host is unknown. If it is right, add it to the setting http-hosts.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
