package server

import (
	"sync"
	"sync/atomic"
)

const (
	outputChunkBytes = 64 << 10
	// A streamed reply stops at fullBacklogBytes, and goes on at half of that.
	fullBacklogBytes = 512 << 10
)

// An output is the replies that the client has not taken yet.
type output struct {
	backlog  atomic.Int64 // bytes queued or being written
	wantRoom atomic.Bool

	mu      sync.Mutex
	chunks  [][]byte
	spare   [][]byte // written chunks, kept while the queue lasts
	writing bool     // the writer goroutine is running
}

// Send implements session.Transport.
func (c *conn) Send(p []byte) {
	out := &c.out
	if c.socket != nil && out.backlog.Load() == 0 {
		n, err := c.socket.tryWrite(p)
		if err != nil {
			c.kill()
		}
		p = p[n:]
	}
	if len(p) == 0 || c.closed.Load() {
		return
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	out.backlog.Add(int64(len(p)))
	for len(p) > 0 {
		if n := len(out.chunks); n == 0 || len(out.chunks[n-1]) == outputChunkBytes {
			var chunk []byte
			if last := len(out.spare) - 1; last >= 0 {
				chunk, out.spare = out.spare[last], out.spare[:last]
			}
			out.chunks = append(out.chunks, chunk)
		}
		last := &out.chunks[len(out.chunks)-1]
		n := min(len(p), outputChunkBytes-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
	if !out.writing {
		out.writing = true
		c.server.running.Go(c.writeQueue)
	}
}

func (c *conn) writeQueue() {
	c.server.engine.Stats.Backlogged(+1)
	defer c.server.engine.Stats.Backlogged(-1)
	for chunk := c.out.next(nil); chunk != nil; chunk = c.out.next(chunk) {
		if _, err := c.nc.Write(chunk); err != nil {
			c.kill()
		}
		if c.out.backlog.Add(-int64(len(chunk))) <= fullBacklogBytes/2 && c.out.wantRoom.Swap(false) {
			c.signalRoom()
		}
	}
}

// next takes back a written chunk and returns the one after it, or nil to end the
// writer.
func (out *output) next(written []byte) (chunk []byte) {
	out.mu.Lock()
	defer out.mu.Unlock()
	if len(out.chunks) == 0 {
		out.chunks, out.spare, out.writing = nil, nil, false
		return nil
	}
	if written != nil && len(out.spare) < fullBacklogBytes/outputChunkBytes {
		out.spare = append(out.spare, written[:0])
	}
	chunk, out.chunks[0] = out.chunks[0], nil
	out.chunks = out.chunks[1:]
	return chunk
}

func (c *conn) signalRoom() {
	c.Wake()
	select {
	case c.wakeUp <- struct{}{}:
	default:
	}
}

// Backlog implements session.Transport.
func (c *conn) Backlog() int64 { return c.out.backlog.Load() }

// Drain implements session.Transport. A client that has closed only its
// sending side still gets its reply.
func (c *conn) Drain() bool {
	for c.Backlog() >= fullBacklogBytes && !c.closed.Load() {
		if c.out.wantRoom.Store(true); c.Backlog() < fullBacklogBytes {
			break
		}
		if c.ended {
			<-c.wakeUp
		} else {
			c.WaitForWake()
		}
	}
	return !c.closed.Load()
}
