package peer

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/codec"
)

// A message of Raft's is these fields of package codec. Who sent it is known from the
// connection. A snapshot is not sent this way, but as a request with a file.
//
//	Byte type, Uint to, Uint term, Uint log term, Uint index, Uint commit, Bool reject,
//	Uint hint, Bytes context, Uint count of entries,
//	for each entry: Uint term, Byte type, Uint length
//	the data of the entries, joined
//
// The entries follow index, one by one.

// PutMessage buffers a message. It does not copy long entries.
func (c *Conn) PutMessage(m *pb.Message, scratch *codec.Writer) {
	scratch.Reset()
	scratch.Byte(byte(m.GetType())).Uint(m.GetTo()).Uint(m.GetTerm()).Uint(m.GetLogTerm()).Uint(m.GetIndex()).Uint(m.GetCommit())
	scratch.Bool(m.GetReject()).Uint(m.GetRejectHint()).Bytes(m.GetContext()).Uint(uint64(len(m.GetEntries())))
	parts := make([][]byte, 1, 4)
	for _, e := range m.GetEntries() {
		scratch.Uint(e.GetTerm()).Byte(byte(e.GetType())).Uint(uint64(len(e.GetData())))
		parts = append(parts, e.GetData())
	}
	parts[0] = scratch.Buffered()
	c.Put(KindRaft, parts...)
}

// A header holds a message and what its pointers point at, in one allocation.
type header struct {
	pb.Message
	kind                                         pb.MessageType
	to, from, term, logTerm, index, commit, hint uint64
	reject                                       bool
}

// NewEntry returns an entry of Raft's, in one allocation.
func NewEntry(index, term uint64, kind pb.EntryType, data []byte) *pb.Entry {
	e := &struct {
		pb.Entry
		index, term uint64
		kind        pb.EntryType
	}{index: index, term: term, kind: kind}
	e.Index, e.Term, e.Type, e.Data = &e.index, &e.term, &e.kind, data
	return &e.Entry
}

const (
	// MaxNumber is far beyond any real index or term, and leaves room to count on.
	MaxNumber = 1 << 62
	// MaxEntries bounds the entries of one message.
	MaxEntries = 1 << 20
	// readContextBytes is the length of the context in a heartbeat that has one.
	readContextBytes = 8
)

// ParseMessage decodes a payload, which it keeps. It refuses whatever a member's Raft
// would not send to another.
func ParseMessage(payload []byte, from uint64) (*pb.Message, error) {
	r, h := codec.NewReader(payload), &header{from: from}
	h.kind, h.to, h.term, h.logTerm, h.index, h.commit = pb.MessageType(r.Byte()), r.Uint(), r.Uint(), r.Uint(), r.Uint(), r.Uint()
	h.reject, h.hint, h.Context = r.Bool(), r.Uint(), r.Bytes()
	h.Type, h.To, h.From, h.Term, h.LogTerm = &h.kind, &h.to, &h.from, &h.term, &h.logTerm
	h.Index, h.Commit, h.Reject, h.RejectHint = &h.index, &h.commit, &h.reject, &h.hint
	count := r.Uint()
	switch h.kind {
	case pb.MsgApp, pb.MsgAppResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgTimeoutNow:
	case pb.MsgHeartbeat, pb.MsgHeartbeatResp:
		if n := len(h.Context); n != 0 && n != readContextBytes {
			r.Failf("a heartbeat has a context of %d bytes", n)
		}
	default:
		r.Failf("type %d is not for the network", h.kind)
	}
	switch {
	case h.term == 0 || max(h.term, h.logTerm, h.index, h.commit, h.hint) > MaxNumber:
		r.Failf("a term or an index is out of range")
	case count > MaxEntries || count > 0 && h.kind != pb.MsgApp:
		r.Failf("it cannot have %d entries", count)
	}
	lengths := make([]uint64, 0, 4)
	for term := h.logTerm; uint64(len(lengths)) < count && r.Err() == nil; {
		e := NewEntry(h.index+1+uint64(len(lengths)), r.Uint(), pb.EntryType(r.Byte()), nil)
		if e.GetTerm() < max(term, 1) || e.GetTerm() > h.term || e.GetType() > pb.EntryConfChange {
			r.Failf("entry %d has term %d and type %d", e.GetIndex(), e.GetTerm(), e.GetType())
		}
		term, h.Entries, lengths = e.GetTerm(), append(h.Entries, e), append(lengths, r.Uint())
	}
	for i, e := range h.Entries {
		e.Data = r.Take(lengths[i])
	}
	if r.More() {
		r.Failf("there are bytes after its end")
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return &h.Message, nil
}
