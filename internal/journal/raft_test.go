package journal_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

func openRaft(fsys vfs.FS) (*journal.RaftLog, error) {
	log, _, err := journal.OpenRaft(fsys, "/raft", true, slog.New(slog.DiscardHandler))
	return log, err
}

// A raftState is what a log says: its term and vote, its base, and the entries after that.
type raftState struct {
	vote    journal.Vote
	base    uint64
	entries []journal.Entry
}

func (s raftState) last() uint64 { return s.base + uint64(len(s.entries)) }

func (s raftState) String() string { return fmt.Sprint(s.vote.Term, s.vote.For, s.base, s.entries) }

func stateOfRaft(t *testing.T, log *journal.RaftLog) raftState {
	t.Helper()
	s := raftState{vote: log.Vote(), base: log.Base().Index}
	_, last := log.Bounds()
	entries, err := log.Entries(s.base+1, last+1, 1<<30)
	if s.entries = entries; err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if term, ok := log.Term(e.Index); !ok || term != e.Term || term > s.vote.Term {
			t.Fatalf("entry %v has term %d, and the vote is %v", e, term, s.vote)
		}
	}
	return s
}

// raftStep picks a change. It returns every state that a crash may leave, the last being
// the one after it.
func raftStep(r *rand.Rand, s raftState) (states []raftState, do func(*journal.RaftLog) error) {
	states = []raftState{s}
	switch choice := r.IntN(10); {
	case choice == 0:
		return states, func(log *journal.RaftLog) error { return log.Rotate(1, 0) }
	case choice == 1:
		return states, func(log *journal.RaftLog) error { return log.Compact(s.base) }
	case choice == 2 && s.vote.Commit > s.base:
		term := s.entries[s.vote.Commit-s.base-1].Term
		s.base, s.entries = s.vote.Commit, s.entries[s.vote.Commit-s.base:]
		return append(states, s), func(log *journal.RaftLog) error {
			return log.Rebase(journal.Base{Identity: []byte("me"), Index: s.base, Term: term}, false, s.vote)
		}
	case choice == 3 && r.IntN(3) == 0:
		s.base, s.entries = s.last()+uint64(1+r.IntN(3)), nil
		s.vote.Commit = s.base
		return append(states, s), func(log *journal.RaftLog) error {
			return log.Rebase(journal.Base{Identity: []byte("me"), Index: s.base, Term: s.vote.Term}, true, s.vote)
		}
	case choice <= 5: // a new leader replaces some of what is not committed
		s.vote.Term, s.vote.For = s.vote.Term+1, r.Uint64N(3)
		states = append(states, s)
		s.entries = s.entries[:s.vote.Commit-s.base+r.Uint64N(s.last()-s.vote.Commit+1)]
	}
	kept := len(s.entries)
	for range 1 + r.IntN(3) {
		s.entries = append(slices.Clip(s.entries), journal.Entry{Index: s.last() + 1, Term: s.vote.Term, Data: []byte(strings.Repeat("x", 1+r.IntN(100)))})
		states = append(states, s)
	}
	s.vote.Commit += r.Uint64N(s.last() - s.vote.Commit + 1)
	states[len(states)-1] = s
	return states, func(log *journal.RaftLog) error { return log.Append(s.vote, s.entries[kept:]) }
}

func TestARaftLogSurvivesPowerLossAtEveryCall(t *testing.T) {
	for seed := range uint64(6) {
		r, disk := rand.New(rand.NewPCG(seed, 0)), vfs.NewMemory()
		state := raftState{vote: journal.Vote{Term: 1, Commit: 1}, base: 1}
		log, err := openRaft(disk)
		if err == nil {
			err = log.Rebase(journal.Base{Identity: []byte("me"), Index: 1, Term: 1}, true, state.vote)
		}
		for step := 0; err == nil && step < 60; step++ {
			states, do := raftStep(r, state)
			check := func(when string, allowed []raftState) {
				after, err := openRaft(disk.AfterPowerLoss(r))
				if err != nil {
					t.Fatalf("seed %d, step %d, %s: %v", seed, step, when, err)
				}
				if got := stateOfRaft(t, after); !slices.ContainsFunc(allowed, func(s raftState) bool { return s.String() == got.String() }) {
					t.Fatalf("seed %d, step %d, %s:\n got %v\nwant one of %v", seed, step, when, got, allowed)
				}
			}
			full := r.IntN(4) == 0
			disk.SetHook(func(call vfs.Call) error {
				if check("before "+call.Op, states); full && call.Op == "write" {
					full = false
					return syscall.ENOSPC
				}
				return nil
			})
			if err = do(log); errors.Is(err, syscall.ENOSPC) {
				err = do(log)
			}
			disk.SetHook(nil)
			state = states[len(states)-1]
			if check("afterwards", []raftState{state}); stateOfRaft(t, log).String() != state.String() {
				t.Fatalf("seed %d, step %d: the open log is %v, not %v", seed, step, stateOfRaft(t, log), state)
			}
			if err == nil && r.IntN(10) == 0 {
				disk = disk.AfterPowerLoss(r)
				log, err = openRaft(disk)
			}
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// A node that forgot what it had acknowledged could elect a leader that lacks it.
func TestARaftLogNeverForgetsInSilence(t *testing.T) {
	disk := vfs.NewMemory()
	log, err := openRaft(disk)
	if err == nil {
		err = log.Rebase(journal.Base{Identity: []byte("me"), Index: 1, Term: 1}, true, journal.Vote{Term: 1})
	}
	for index := uint64(2); index < 8 && err == nil; index++ {
		if err = log.Append(journal.Vote{Term: index}, []journal.Entry{{Index: index, Term: index, Data: []byte("data")}}); index%2 == 0 && err == nil {
			err = log.Rotate(1, 0)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	log.Claim()
	want := stateOfRaft(t, log).String()
	check := func(what string, harmed *vfs.Memory, err error) {
		if err != nil {
			t.Fatal(err)
		}
		if after, err := openRaft(harmed); err == nil && stateOfRaft(t, after).String() != want {
			t.Fatalf("%s: it opened as %v", what, stateOfRaft(t, after))
		}
	}
	names, _ := disk.List("/raft")
	for _, name := range names {
		path, harmed := "/raft/"+name, disk.AfterKill()
		check("without "+name, harmed, harmed.Remove(path))
		for offset := range int64(400) {
			harmed = disk.AfterKill()
			file, _ := harmed.Edit(path)
			_, err := file.WriteAt([]byte{0xa5}, offset)
			check(fmt.Sprint(name, " changed at ", offset), harmed, err)
			harmed = disk.AfterKill()
			file, _ = harmed.Edit(path)
			check(fmt.Sprint(name, " cut at ", offset), harmed, file.Truncate(offset))
		}
	}
}
