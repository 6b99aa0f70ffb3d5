package peer

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// The handshake proves to each end that the other knows the group's secret, and gives
// nothing away to one that does not:
//
//	caller    Greeting
//	callee    +PEER, and a challenge
//	caller    its own challenge, its Hello, and an HMAC of all three
//	callee    its Hello and an HMAC of the same kind, or a refusal
const (
	// Greeting is a command, so that a server in no group answers it with an error.
	Greeting = "*2\r\n$5\r\nGROUP\r\n$4\r\nPEER\r\n"
	welcome  = "+PEER\r\n"

	handshakeTimeout = 3 * time.Second
)

// A Hello is what a node says of itself.
type Hello struct {
	// Group is 0 until the node belongs to one.
	Group uint64 `json:"group"`
	Node  uint64 `json:"node"`
	Addr  string `json:"addr"`
	// SentinelPort is 0 if the node has none apart from the one in Addr.
	SentinelPort int64 `json:"sentinel_port"`
	// Format is the newest version of the stored format that it reads.
	Format    int   `json:"format"`
	Databases int64 `json:"databases"`
	TimeoutMS int64 `json:"timeout_ms"`
	// Clustered is the setting cluster-enabled. Foreign says that the call is not as a member of the callee's group.
	Clustered bool `json:"clustered,omitempty"`
	Foreign   bool `json:"foreign,omitempty"`
	// Stream says that the caller will send frames for as long as it runs, not one request.
	Stream bool `json:"stream"`
}

// A Refusal is why a node will not talk to the caller.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrWrongSecret is the refusal of a peer whose proof fails.
const ErrWrongSecret = Refusal("the two nodes do not have the same group-secret")

type handshakeStep struct {
	Challenge string          `json:"challenge,omitempty"`
	Hello     json.RawMessage `json:"hello,omitempty"`
	Proof     []byte          `json:"proof,omitempty"`
	Refusal   Refusal         `json:"refusal,omitempty"`
}

// A transcript is what both ends know once both have challenged.
type transcript struct{ secret, callees, callers string }

func (t transcript) proof(role string, step handshakeStep) []byte {
	mac := hmac.New(sha256.New, []byte(t.secret))
	fmt.Fprintf(mac, "%q %q %q %q %q", role, t.callees, t.callers, step.Hello, step.Refusal)
	return mac.Sum(nil)
}

func (t transcript) sign(role string, step handshakeStep, own Hello) handshakeStep {
	step.Hello, _ = json.Marshal(own) // it is made of numbers and strings
	step.Proof = t.proof(role, step)
	return step
}

func (t transcript) verify(role string, step handshakeStep, theirs *Hello) error {
	if !hmac.Equal(step.Proof, t.proof(role, step)) {
		return ErrWrongSecret
	}
	if json.Unmarshal(step.Hello, theirs) != nil {
		return fmt.Errorf("%w: its hello makes no sense", ErrMalformed)
	}
	return nil
}

// Greet is the caller's side of the handshake. If it fails, it closes nc.
func Greet(nc net.Conn, secret string, own Hello) (*Conn, error) {
	return handshake(nc, func(c *Conn) error {
		if _, err := io.WriteString(nc, Greeting); err != nil {
			return err
		}
		if line, err := c.in.ReadSlice('\n'); err != nil {
			return err
		} else if string(line) != welcome {
			return Refusal(fmt.Sprintf("it is not a node of a group: it answers %.100q", line))
		}
		var challenge, answer handshakeStep
		if err := c.Receive(&challenge); err != nil {
			return err
		}
		t := transcript{secret, challenge.Challenge, rand.Text()}
		if err := c.Send(t.sign("caller", handshakeStep{Challenge: t.callers}, own)); err != nil {
			return err
		}
		if err := c.Receive(&answer); err != nil {
			return err
		}
		if err := t.verify("callee", answer, &c.Peer); err != nil || answer.Refusal == "" {
			return err
		}
		return answer.Refusal
	})
}

// Accept is the callee's side, on a connection whose Greeting has been read. admit may
// refuse a caller that has proved itself. If Accept fails, it closes nc.
func Accept(nc net.Conn, secret string, own Hello, admit func(Hello) Refusal) (*Conn, error) {
	return handshake(nc, func(c *Conn) error {
		t := transcript{secret: secret, callees: rand.Text()}
		_, _ = c.out.WriteString(welcome)
		if err := c.Send(handshakeStep{Challenge: t.callees}); err != nil {
			return err
		}
		var claim handshakeStep
		if err := c.Receive(&claim); err != nil {
			return err
		}
		t.callers = claim.Challenge
		if err := t.verify("caller", claim, &c.Peer); err != nil {
			return errors.Join(err, c.Send(handshakeStep{}))
		}
		refusal := admit(c.Peer)
		if err := c.Send(t.sign("callee", handshakeStep{Refusal: refusal}, own)); err != nil || refusal == "" {
			return err
		}
		return refusal
	})
}

func handshake(nc net.Conn, steps func(*Conn) error) (*Conn, error) {
	c, err := newConn(nc), nc.SetDeadline(time.Now().Add(handshakeTimeout))
	if err == nil {
		err = steps(c)
	}
	if err == nil {
		err = nc.SetDeadline(time.Time{})
	}
	if err != nil {
		nc.Close()
		return nil, err
	}
	c.widen()
	return c, nil
}
