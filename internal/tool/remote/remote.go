// Package remote is a plain client of a server that speaks Redis's protocol, for
// the shell and for copying from a running server. It sends what it is given and
// never retries.
package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	dialTimeout = 10 * time.Second
	bufferBytes = 64 << 10
)

// An Endpoint says where a server is and how to greet it.
type Endpoint struct {
	Host, Port string
	// Socket is the path of a Unix socket, to use in place of Host and Port.
	Socket string

	User, Password string
	// PasswordFile is read at each Dial that has no Password.
	PasswordFile string
	// DB is the number of a database, or empty for the server's first.
	DB    string
	RESP3 bool

	TLS bool
	Trust
}

// Trust is what a TLS connection needs besides an address.
type Trust struct {
	CAFile, CertFile, KeyFile string
	// ServerName is the name to expect in the certificate, if not Host.
	ServerName string
	// Insecure accepts any certificate.
	Insecure bool
}

// AddFlags lets redis-cli's flags for TLS, and --pass-file, set e.
func (e *Endpoint) AddFlags(flags *flag.FlagSet) {
	flags.Func("pass-file", "", func(path string) (err error) {
		e.Password, err = config.ReadSecret(path)
		return err
	})
	t := &e.Trust
	flags.StringVar(&t.CAFile, "cacert", "", "")
	flags.StringVar(&t.CertFile, "cert", "", "")
	flags.StringVar(&t.KeyFile, "key", "", "")
	flags.StringVar(&t.ServerName, "sni", "", "")
	flags.BoolVar(&t.Insecure, "insecure", false, "")
}

// IsURL tells a server's URL from the path of a file.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// SetURL takes in what a URL says: redis://[[user:]password@]host[:port][/db], with
// rediss for TLS, or unix://[[user:]password@]/path[?db=n]. Its error never holds the URL,
// which may have a password.
func (e *Endpoint) SetURL(text string) error {
	errScheme := errors.New("the URL must begin with redis://, rediss:// or unix://")
	u, err := url.Parse(text)
	if err != nil && !IsURL(text) { // such as 10.0.0.1:6379
		return errScheme
	} else if err != nil {
		return errors.New("the URL is malformed; in a password, write special characters as %XX")
	}
	db := u.Query().Get("db")
	switch u.Scheme {
	case "rediss", "valkeys":
		e.TLS = true
		fallthrough
	case "redis", "valkey":
		e.Host, e.Port = cmp.Or(u.Hostname(), e.Host), cmp.Or(u.Port(), e.Port)
		db = cmp.Or(strings.TrimPrefix(u.Path, "/"), db)
	case "unix":
		e.Socket = u.Path
	default:
		return errScheme
	}
	if _, err := strconv.ParseUint(cmp.Or(db, "0"), 10, 31); err != nil {
		return errors.New("the URL's database is not a number")
	}
	e.DB = cmp.Or(db, e.DB)
	if password, both := u.User.Password(); both {
		e.User, e.Password = u.User.Username(), password
	} else {
		e.Password = cmp.Or(u.User.Username(), e.Password)
	}
	return nil
}

// Address returns the socket's path, or host:port.
func (e *Endpoint) Address() string {
	return cmp.Or(e.Socket, net.JoinHostPort(cmp.Or(e.Host, "127.0.0.1"), cmp.Or(e.Port, "6379")))
}

// A Conn is one connection, for one goroutine. Close may be called from another.
type Conn struct {
	conn net.Conn
	in   *bufio.Reader
	out  resp.Writer
}

// Dial connects, authenticates, and chooses the protocol and the database.
func (e *Endpoint) Dial(ctx context.Context) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if e.Password == "" && e.PasswordFile != "" {
		withPassword := *e
		var err error
		if withPassword.Password, err = config.ReadSecret(e.PasswordFile); err != nil {
			return nil, fmt.Errorf("the password's file: %w", err)
		}
		e = &withPassword
	}
	conn, err := e.connect(ctx)
	if err == nil {
		c := &Conn{conn: conn, in: bufio.NewReaderSize(conn, bufferBytes)}
		stop := context.AfterFunc(ctx, c.Close)
		if err = e.greet(c); !stop() {
			err = ctx.Err()
		}
		if err == nil {
			return c, nil
		}
		c.Close()
	}
	return nil, fmt.Errorf("cannot connect to %s: %w", e.Address(), err)
}

func (e *Endpoint) connect(ctx context.Context) (net.Conn, error) {
	if e.Socket != "" {
		return new(net.Dialer).DialContext(ctx, "unix", e.Socket)
	}
	if !e.TLS {
		return new(net.Dialer).DialContext(ctx, "tcp", e.Address())
	}
	secure, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: secure}).DialContext(ctx, "tcp", e.Address())
}

func (t *Trust) tlsConfig() (*tls.Config, error) {
	secure := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.Insecure}
	if t.CAFile != "" {
		authorities, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, err
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		identity, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, err
		}
		secure.Certificates = []tls.Certificate{identity}
	}
	return secure, nil
}

func (e *Endpoint) greet(c *Conn) error {
	var greetings [][]string
	if e.User != "" {
		greetings = append(greetings, []string{"AUTH", e.User, e.Password})
	} else if e.Password != "" {
		greetings = append(greetings, []string{"AUTH", e.Password})
	}
	if e.RESP3 {
		greetings = append(greetings, []string{"HELLO", "3"})
	}
	if e.DB != "" && e.DB != "0" {
		greetings = append(greetings, []string{"SELECT", e.DB})
	}
	for _, command := range greetings {
		if _, err := c.Do(command...); err != nil {
			return err
		}
	}
	return nil
}

// Send queues a command. It goes out with the next Receive.
func (c *Conn) Send(command ...string) { c.out.Strings(command...) }

// Write sends commands that are already encoded. It may be called while another goroutine is in Receive.
func (c *Conn) Write(commands []byte) (int, error) { return c.conn.Write(commands) }

// Receive returns the next reply, which may be an error reply.
func (c *Conn) Receive() (resp.Reply, error) {
	if queued := c.out.Buf; len(queued) > 0 {
		c.out.Buf = queued[:0]
		if _, err := c.conn.Write(queued); err != nil {
			return resp.Reply{}, err
		}
	}
	return resp.ReadReply(c.in)
}

// Do sends a command and returns its reply. An error reply becomes a resp.Error.
func (c *Conn) Do(command ...string) (resp.Reply, error) {
	c.Send(command...)
	reply, err := c.Receive()
	if err != nil {
		return reply, err
	}
	return reply, ErrorIn(reply)
}

// Close ends the connection, and any Receive that waits on it.
func (c *Conn) Close() { c.conn.Close() }

// ErrorIn returns an error reply as a resp.Error, and nil for any other.
func ErrorIn(reply resp.Reply) error {
	if reply.Type == '-' || reply.Type == '!' {
		return resp.Error(reply.Text)
	}
	return nil
}

// EndpointFromEnvironment returns the local server's Endpoint, with the password
// that the environment holds or names the file of, if any.
func EndpointFromEnvironment() Endpoint {
	return Endpoint{Password: cmp.Or(os.Getenv("SHEAFCLI_AUTH"), os.Getenv("REDISCLI_AUTH")), PasswordFile: os.Getenv("SHEAFCLI_AUTH_FILE")}
}
