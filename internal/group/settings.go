package group

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/sheafdb/sheaf/internal/config"
)

var errLogNeeded = errors.New("a group syncs every write before it replies, so it needs appendonly yes and appendfsync always")

func checkDurability(s *config.Settings) error {
	if !s.AppendOnly || s.AppendFsync != "always" {
		return errLogNeeded
	}
	return nil
}

// Complete checks the settings of a node of a group, and fills in those that follow from the
// others. given tells which were named.
func Complete(s *config.Settings, given func(name string) bool) (err error) {
	if !given("appendfsync") {
		s.AppendFsync = "always"
	}
	if s.ClusterEnabled {
		if s.Databases = 1; len(s.Members)+len(s.Join) == 0 { // a group of one
			s.Members = []string{cmp.Or(s.Announce, net.JoinHostPort("127.0.0.1", strconv.FormatInt(clientPort(s), 10)))}
		}
	}
	switch {
	case s.ClusterEnabled && s.ReplicaOf != "":
		return errors.New("a node of a cluster cannot follow a Redis, so replicaof does not go with cluster-enabled")
	case s.Dir == "":
		return errors.New("a node of a group needs a dir")
	case len(s.Members) > 0 && len(s.Join) > 0:
		return errors.New("give members to a founder, or join to a later node, but not both")
	case clientPort(s) == 0:
		return errors.New("a node of a group needs port or tls-port")
	case s.Announce == "":
		if s.Announce, err = ownAddress(s, given("bind")); err != nil {
			return err
		}
	case len(s.Members) > 0 && !slices.Contains(s.Members, s.Announce):
		return fmt.Errorf("announce is %s, which is not among members", s.Announce)
	}
	if s.GroupSecret == "" && !onLoopback(slices.Concat(s.Members, s.Join, []string{s.Announce})...) {
		return errors.New("a group whose members are not all on loopback needs a group-secret, the same on each")
	}
	if host, _, _ := net.SplitHostPort(s.Announce); !given("bind") && host != "localhost" && !slices.Contains(s.Bind, host) {
		if len(localAddresses(host)) == 0 {
			return fmt.Errorf("%s is not an address of this machine, so set bind to one that the other nodes reach it by", host)
		}
		for _, ip := range localAddresses(host) {
			if !slices.Contains(s.Bind, ip) {
				s.Bind = append(slices.Clone(s.Bind), ip)
			}
		}
	}
	return checkDurability(s)
}

// clientPort is the one that peers use.
func clientPort(s *config.Settings) int64 {
	if s.TLSPort != 0 {
		return s.TLSPort
	}
	return s.Port
}

// ownAddress returns the default of announce.
func ownAddress(s *config.Settings, bound bool) (string, error) {
	port := strconv.FormatInt(clientPort(s), 10)
	if len(s.Join) > 0 {
		if !onLoopback(s.Join...) {
			return "", errors.New("join needs announce: the address at which the others reach this node")
		}
		return net.JoinHostPort("127.0.0.1", port), nil
	}
	own := slices.Clone(s.Members)
	for _, names := range []func(host, itsPort string) bool{
		func(_, itsPort string) bool { return itsPort == port },
		func(host, _ string) bool { return len(localAddresses(host)) > 0 },
		func(host, _ string) bool { return bound && slices.Contains(s.Bind, host) },
	} {
		own = slices.DeleteFunc(own, func(addr string) bool {
			host, itsPort, _ := net.SplitHostPort(addr)
			return !names(host, itsPort)
		})
		if len(own) == 1 {
			return own[0], nil
		}
	}
	return "", fmt.Errorf("cannot tell which of members is this node, on port %s; say so with announce", port)
}

// localAddresses returns those of a host's addresses that are this machine's.
func localAddresses(host string) (local []string) {
	ips, _ := net.LookupIP(host) //nolint:noctx // one that has none is not this machine
	own, _ := net.InterfaceAddrs()
	for _, ip := range ips {
		if ip.IsLoopback() || slices.ContainsFunc(own, func(addr net.Addr) bool {
			prefix, ok := addr.(*net.IPNet)
			return ok && prefix.IP.Equal(ip)
		}) {
			local = append(local, ip.String())
		}
	}
	return local
}

func onLoopback(addrs ...string) bool {
	return !slices.ContainsFunc(addrs, func(addr string) bool {
		host, _, _ := net.SplitHostPort(addr)
		ip, _ := netip.ParseAddr(host)
		return host != "localhost" && !ip.IsLoopback()
	})
}

// dialTCP resolves the name each time, and uses the certificates in force.
func (n *Node) dialTCP(ctx context.Context, addr string) (net.Conn, error) {
	settings := n.settings.Get()
	if settings.TLSPort == 0 {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	host, _, _ := net.SplitHostPort(addr)
	return (&tls.Dialer{Config: settings.TLS.Client(host)}).DialContext(ctx, "tcp", addr)
}
