package group

import (
	"errors"
	"slices"
	"sync"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
)

const (
	// recentBytes of the last entries stay in memory, for the applier and for followers that keep up.
	recentBytes = 4 << 20
	// entryOverheadBytes is the memory of an entry apart from its data.
	entryOverheadBytes = 160
)

// storage is the log as Raft reads it.
type storage struct {
	log *journal.RaftLog
	// snapshot returns the one to send to a follower, or nil if there is none yet.
	snapshot func() *pb.Snapshot

	mu        sync.Mutex
	recent    []*pb.Entry
	sizeBytes int
	// Raft reads under Node.mu, and to read a huge entry from the disk there would hold up the
	// heartbeats. So there is room for hugeBytes more until the one at hugeIndex is needed no longer.
	hugeIndex uint64
	hugeBytes int
}

func (s *storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	vote := s.log.Vote()
	at, err := pointOf(s.log.Base())
	if err != nil {
		return nil, nil, err
	}
	return &pb.HardState{Term: &vote.Term, Vote: &vote.For, Commit: &vote.Commit}, at.roster.confState(), nil
}

func (s *storage) FirstIndex() (uint64, error) {
	first, _ := s.log.Bounds()
	return first, nil
}

func (s *storage) LastIndex() (uint64, error) {
	_, last := s.log.Bounds()
	return last, nil
}

func (s *storage) Term(index uint64) (uint64, error) {
	if term, ok := s.log.Term(index); ok {
		return term, nil
	}
	if first, _ := s.log.Bounds(); index < first {
		return 0, raft.ErrCompacted
	}
	return 0, raft.ErrUnavailable
}

func (s *storage) Snapshot() (*pb.Snapshot, error) {
	if snapshot := s.snapshot(); snapshot != nil {
		return snapshot, nil
	}
	return nil, raft.ErrSnapshotTemporarilyUnavailable
}

func (s *storage) Entries(from, to, maxBytes uint64) ([]*pb.Entry, error) {
	limit := int(min(maxBytes, peer.MaxFrameBytes))
	if entries := s.recentEntries(from, to, limit); entries != nil {
		return entries, nil
	}
	stored, err := s.log.Entries(from, min(to, from+peer.MaxEntries/2), limit)
	if errors.Is(err, journal.ErrCompacted) {
		return nil, raft.ErrCompacted
	}
	entries := make([]*pb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = peer.NewEntry(e.Index, e.Term, pb.EntryType(e.Kind), e.Data)
	}
	return entries, err
}

func (s *storage) recentEntries(from, to uint64, maxBytes int) []*pb.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.recent) == 0 || from < s.recent[0].GetIndex() || to > s.recent[0].GetIndex()+uint64(len(s.recent)) {
		return nil
	}
	entries := s.recent[from-s.recent[0].GetIndex():][:to-from]
	for i, e := range entries {
		if maxBytes -= len(e.GetData()); maxBytes < 0 && i > 0 {
			return slices.Clone(entries[:i])
		}
	}
	return slices.Clone(entries)
}

// remember notes entries that the log has just taken.
func (s *storage) remember(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.recent); n > 0 && s.recent[n-1].GetIndex()+1 != entries[0].GetIndex() {
		s.recent, s.sizeBytes = nil, 0 // a suffix was replaced, or a snapshot came between
	}
	for _, e := range entries {
		s.recent, s.sizeBytes = append(s.recent, e), s.sizeBytes+entryOverheadBytes+len(e.GetData())
		if len(e.GetData()) > recentBytes/2 {
			s.hugeIndex, s.hugeBytes = e.GetIndex(), max(s.hugeBytes, len(e.GetData())+maxBacklogBytes)
		}
	}
	s.trim()
}

// release says that no entry up to an index is about to be read.
func (s *storage) release(index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index >= s.hugeIndex {
		s.hugeBytes = 0
		s.trim()
	}
}

func (s *storage) trim() {
	for s.sizeBytes > recentBytes+s.hugeBytes {
		s.sizeBytes -= entryOverheadBytes + len(s.recent[0].GetData())
		s.recent[0], s.recent = nil, s.recent[1:]
	}
}
