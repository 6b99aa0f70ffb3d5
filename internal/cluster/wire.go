package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

// The frames that pass between groups, besides peer.KindJSON and peer.KindPublish.
const (
	kindPulse  peer.Kind = '.' // a sign of life
	kindPiece  peer.Kind = '+' // the start of the payload of the next frame
	kindRecord peer.Kind = 'E' // effects, for Applier.Relay
)

const (
	// pieceBytes bounds a frame, so that a large payload on its way does not look like silence.
	pieceBytes = 256 << 10
	// silentBeats without a frame end a connection.
	silentBeats = 3
)

// A wire is a connection to a node of a cluster. It lasts until the other end closes or falls
// silent, however long that takes over its work. Any goroutine may send, and one receive.
type wire struct {
	// life has the reason that it ended as its cause.
	life context.Context
	end  context.CancelCauseFunc

	conn    *peer.Conn
	frames  chan frame
	sending chan struct{}
	running sync.WaitGroup
}

type frame struct {
	kind    peer.Kind
	payload []byte
}

func (n *Node) newWire(ctx context.Context, conn *peer.Conn) *wire {
	w := &wire{conn: conn, frames: make(chan frame), sending: make(chan struct{}, 1)}
	w.life, w.end = context.WithCancelCause(ctx)
	context.AfterFunc(w.life, func() { conn.Close() })
	// The two ends may have different timeouts.
	theirs := time.Duration(conn.Peer.TimeoutMS) * time.Millisecond / 2
	w.running.Go(func() {
		w.end(fmt.Errorf("the connection to %s has ended: %w", conn.Peer.Addr, w.read(silentBeats*max(n.beat(), theirs))))
	})
	w.running.Go(func() {
		for n.rest(w.life, n.beat(), nil) && w.send(kindPulse, nil) == nil { //nolint:revive // the condition is the work
		}
	})
	return w
}

func (w *wire) close() {
	w.end(nil)
	w.running.Wait()
}

func (w *wire) read(patience time.Duration) error {
	for start := []byte(nil); ; {
		if err := w.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		kind, payload, err := w.conn.Next(pieceBytes)
		if start != nil {
			payload = append(start, payload...) //nolint:gocritic // start is given up
		}
		switch {
		case err != nil:
			return err
		case len(payload) > peer.MaxFrameBytes:
			return peer.ErrMalformed
		case kind == kindPiece:
			start = payload
		case kind != kindPulse:
			select {
			case w.frames <- frame{kind, payload}:
				start = nil
			case <-w.life.Done():
				return nil
			}
		}
	}
}

func (w *wire) send(kind peer.Kind, payload []byte) error {
	select {
	case w.sending <- struct{}{}:
		defer func() { <-w.sending }()
	case <-w.life.Done():
		return context.Cause(w.life)
	}
	for ; len(payload) > pieceBytes; payload = payload[pieceBytes:] {
		w.conn.Put(kindPiece, payload[:pieceBytes])
	}
	w.conn.Put(kind, payload)
	return w.conn.Flush()
}

func (w *wire) next() (frame, error) {
	select {
	case f := <-w.frames:
		return f, nil
	case <-w.life.Done():
		return frame{}, context.Cause(w.life)
	}
}

func (w *wire) say(message any) error {
	payload, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return w.send(peer.KindJSON, payload)
}

func (w *wire) hear(message any) error {
	f, err := w.next()
	if err != nil {
		return err
	}
	return f.decode(message)
}

func (f frame) decode(message any) error {
	if f.kind != peer.KindJSON || json.Unmarshal(f.payload, message) != nil {
		return fmt.Errorf("%w: it is not the JSON that was due", peer.ErrMalformed)
	}
	return nil
}

// ask sends a message, and returns the answer or the refusal in it.
func (w *wire) ask(message any) (a answer, err error) {
	_ = w.say(message) // if the other end has closed, it may have said why
	switch err = w.hear(&a); {
	case err != nil:
	case a.Error != "":
		err = errors.New(w.conn.Peer.Addr + " answers: " + a.Error)
	case a.Chart != nil && !a.Chart.sound():
		err = fmt.Errorf("%w: its chart makes no sense", peer.ErrMalformed)
	}
	return a, err
}
