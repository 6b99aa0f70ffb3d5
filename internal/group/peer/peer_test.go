package peer

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/sheafdb/sheaf/internal/codec"
)

// A tape is a connection that plays back what it is given, and records what is written.
type tape struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (t *tape) Read(into []byte) (int, error)  { return t.in.Read(into) }
func (t *tape) Write(data []byte) (int, error) { return t.out.Write(data) }
func (*tape) Close() error                     { return nil }
func (*tape) SetDeadline(time.Time) error      { return nil }

func framed(m *pb.Message) []byte {
	recorder := new(tape)
	c := newConn(recorder)
	c.PutMessage(m, new(codec.Writer))
	_ = c.Flush()
	return recorder.out.Bytes()
}

func examples() []*pb.Message {
	return []*pb.Message{
		{Type: pb.MsgHeartbeat.Enum(), To: new(uint64(2)), Term: new(uint64(3)), Context: []byte("8 bytes.")},
		{Type: pb.MsgAppResp.Enum(), Term: new(uint64(3)), Reject: new(true), RejectHint: new(uint64(9))},
		{Type: pb.MsgApp.Enum(), Term: new(uint64(3)), Index: new(uint64(4)), Entries: []*pb.Entry{
			NewEntry(5, 2, pb.EntryNormal, []byte("records")), NewEntry(6, 3, pb.EntryConfChange, []byte("change")),
		}},
	}
}

// Whatever is accepted must be sent on unchanged, and be what Raft can take without a panic.
func FuzzParseMessage(f *testing.F) {
	for _, m := range examples() {
		payload := framed(m)[headBytes:]
		if _, err := ParseMessage(payload, 1); err != nil {
			f.Fatal(err)
		}
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, err := ParseMessage(payload, 1)
		if err != nil {
			if !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		for i, e := range m.GetEntries() {
			if e.GetIndex() != m.GetIndex()+1+uint64(i) || e.GetTerm() > m.GetTerm() {
				t.Fatalf("it accepted %v", m)
			}
		}
		if again, err := ParseMessage(framed(m)[headBytes:], 1); err != nil || !proto.Equal(again, m) {
			t.Fatalf("%v came back as %v, %v", m, again, err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	for _, m := range examples() {
		f.Add(framed(m))
	}
	f.Add([]byte("R\xff\xff\xff\x7fsum!a length that never comes"))
	f.Fuzz(func(t *testing.T, input []byte) {
		played := &tape{in: bytes.NewReader(input)}
		c := newConn(played)
		for kind, payload, err := c.Next(MaxFrameBytes); err == nil; kind, payload, err = c.Next(MaxFrameBytes) {
			c.Put(kind, payload)
		}
		if _ = c.Flush(); !bytes.HasPrefix(input, played.out.Bytes()) {
			t.Fatalf("it read %q", played.out.Bytes())
		}
		if _, err := Accept(&tape{in: bytes.NewReader(input)}, "secret", Hello{}, nil); err == nil {
			t.Fatal("it was let in")
		}
	})
}

func TestAFlippedBitIsNoticed(t *testing.T) {
	frame := framed(examples()[2])
	for bit := range 8 * len(frame) {
		flipped := bytes.Clone(frame)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, _, err := newConn(&tape{in: bytes.NewReader(flipped)}).Next(1 << 10); err == nil {
			t.Fatalf("bit %d", bit)
		}
	}
}

// meet runs a handshake, and returns all that each end sent, and its error.
func meet(callers, callees string, refusal Refusal) (sent, answered []byte, calling, called error) {
	near, far := net.Pipe()
	var fromCaller, fromCallee bytes.Buffer
	done := make(chan error)
	go func() {
		_, err := io.ReadFull(far, make([]byte, len(Greeting)))
		if err == nil {
			_, err = Accept(tapped{far, io.TeeReader(far, &fromCaller)}, callees, Hello{Addr: "callee:1"}, func(Hello) Refusal { return refusal })
		}
		done <- err
	}()
	_, calling = Greet(tapped{near, io.TeeReader(near, &fromCallee)}, callers, Hello{Addr: "caller:1"})
	called = <-done
	return fromCaller.Bytes(), fromCallee.Bytes(), calling, called
}

type tapped struct {
	net.Conn
	in io.Reader
}

func (t tapped) Read(into []byte) (int, error) { return t.in.Read(into) }

func TestTheHandshakeProvesBothEnds(t *testing.T) {
	if _, answered, calling, called := meet("one", "other", ""); !errors.Is(calling, ErrWrongSecret) || !errors.Is(called, ErrWrongSecret) ||
		bytes.Contains(answered, []byte("callee:1")) || bytes.Contains(answered, []byte("proof")) {
		t.Errorf("a wrong secret gave %v and %v, and learnt %q", calling, called, answered)
	}
	if _, _, calling, _ := meet("same", "same", "not now"); !errors.Is(calling, Refusal("not now")) {
		t.Errorf("a refusal gave %v", calling)
	}
	sent, answered, calling, called := meet("same", "same", "")
	if calling != nil || called != nil || bytes.Contains(append(sent, answered...), []byte("same")) {
		t.Fatalf("it gave %v and %v, after %q and %q", calling, called, sent, answered)
	}
	if _, err := Accept(&tape{in: bytes.NewReader(sent)}, "same", Hello{}, nil); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("a recording of the caller gave %v", err)
	}
	if _, err := Greet(&tape{in: bytes.NewReader(answered)}, "same", Hello{}); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("a recording of the callee gave %v", err)
	}
}
