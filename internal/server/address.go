package server

import (
	"crypto/tls"
	"net"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

const errProtected = resp.Error("DENIED Sheaf is running in protected mode because protected mode is enabled and no password is set. " +
	"In this mode connections are only accepted from the loopback interface. " +
	"Set a password with requirepass or, on a network that you trust, set protected-mode to no.")

// inProcess is the address of both ends of a connection from Dial.
const inProcess = "pipe:0"

// describeAddrs gives addresses as CLIENT LIST shows them, always with a port.
func describeAddrs(nc net.Conn) (remote, local string) {
	if network := nc.LocalAddr().Network(); network == "unix" || network == "pipe" {
		local = nc.LocalAddr().String() + ":0"
		return local, local
	}
	return nc.RemoteAddr().String(), nc.LocalAddr().String()
}

func isLocal(addr net.Addr) bool {
	tcp, isTCP := addr.(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}

// underlying returns the connection beneath TLS, or else nc.
func underlying(nc net.Conn) net.Conn {
	if secure, ok := nc.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return nc
}

func setKeepAlive(nc net.Conn, idle time.Duration) {
	if tcp, ok := underlying(nc).(*net.TCPConn); ok {
		// A system that refuses these values still has a working connection.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
}
