package group

import (
	"encoding/json"
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/journal"
)

// The data of an ordinary entry is empty, at the start of a term, or else these fields of
// package codec:
//
//	Byte   the version of the format that its records are in
//	Int    the leader's clock, in Unix milliseconds, when it was proposed
//	Uint   if not 0, a token under which each member notes its digest after this entry
//	Bytes  each record, to the end
type entryHead struct {
	timeMS int64
	digest uint64
}

// maxEntryHeadBytes is the room that a batch leaves for the first three.
const maxEntryHeadBytes = 21

// prepend writes the head just before the records, and returns the whole data.
func (h entryHead) prepend(data []byte) []byte {
	var w codec.Writer
	w.Byte(journal.FormatVersion).Int(h.timeMS).Uint(h.digest)
	data = data[maxEntryHeadBytes-len(w.Buffered()):]
	copy(data, w.Buffered())
	return data
}

// readEntry splits the data of an ordinary entry.
func readEntry(data []byte) (head entryHead, records []byte, err error) {
	if len(data) == 0 {
		return head, nil, nil
	}
	r := codec.NewReader(data)
	if version := r.Byte(); version > journal.FormatVersion {
		return head, nil, fmt.Errorf("it is in a %w, version %d: run a newer Sheaf", journal.ErrNewerFormat, version)
	}
	head = entryHead{r.Int(), r.Uint()}
	return head, r.Rest(), r.Err()
}

func eachRecord(records []byte, apply func(record []byte) error) error {
	r := codec.NewReader(records)
	for r.More() {
		if record := r.Bytes(); r.Err() == nil {
			if err := apply(record); err != nil {
				return err
			}
		}
	}
	return r.Err()
}

// readChange decodes the data of an entry of type EntryConfChange.
func readChange(data []byte) (c change, err error) {
	var cc pb.ConfChange
	if err := errors.Join(proto.Unmarshal(data, &cc), json.Unmarshal(cc.GetContext(), &c.member)); err != nil {
		return c, fmt.Errorf("a change of members makes no sense: %w", err)
	}
	c.remove = cc.GetType() == pb.ConfChangeRemoveNode
	return c, nil
}
