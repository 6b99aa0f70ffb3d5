package group

import (
	"context"
	"errors"
	"sync"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

// A digestJob is a follower's digest of its data after the entry that has a token.
type digestJob struct {
	token  uint64
	done   chan struct{}
	digest string
}

func digestOf(cut *snapshot.Cut) string {
	defer cut.Close()
	return ops.DigestOf(cut.Extras, cut.Items()).String()
}

// noteDigest is called by the applier, between two entries.
func (n *Node) noteDigest(token uint64) error {
	cut, err := snapshot.Take(n.ks.NewReplayRunner(), nil)
	if err != nil {
		return err
	}
	job := &digestJob{token: token, done: make(chan struct{})}
	n.running.Go(func() {
		defer close(job.done)
		job.digest = digestOf(cut)
	})
	n.withRaft(func() { n.digestJob = job })
	return nil
}

func (n *Node) awaitDigest(token uint64) (string, error) {
	ctx, cancel := context.WithTimeout(n.life, stallTimeouts*n.timeout)
	defer cancel()
	var job *digestJob
	if n.waitUntil(ctx, func() bool { job = n.digestJob; return job != nil && job.token == token }) != nil {
		return "", errors.New("it has not caught up")
	}
	<-job.done
	return job.digest, nil
}

// Digest has every member compute a digest of its data after the same entry.
func (n *Node) Digest(ctx context.Context) (index uint64, digests []session.MemberDigest, err error) {
	if err := n.digesting.take(ctx); err != nil {
		return 0, nil, err
	}
	defer n.digesting.release()
	token := randomID()
	var cut *snapshot.Cut
	var reached func(context.Context) (point, error)
	err = n.applying.with(ctx, func() (err error) {
		if n.applier.serving == nil {
			n.withRaft(func() { err = n.notLeader() })
		} else {
			cut, err = snapshot.Take(n.ks.NewReplayRunner(), func() { reached = n.applier.pin(token) })
		}
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	own := digestOf(cut)
	at, err := reached(ctx)
	if err != nil {
		return 0, nil, session.ErrUnknownOutcome
	}
	digests = make([]session.MemberDigest, len(at.roster.Members))
	var asking sync.WaitGroup
	for i, m := range at.roster.Members {
		if digests[i] = (session.MemberDigest{Addr: m.Addr, Digest: own}); m.ID != n.id {
			asking.Go(func() { digests[i].Digest, digests[i].Err = n.askDigest(ctx, m, token) })
		}
	}
	asking.Wait()
	return at.index, digests, nil
}

func (n *Node) askDigest(ctx context.Context, m member, token uint64) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	silent := make(chan bool, 1)
	go func() { // a digest may take any time, so only silence ends the wait
		defer cancel()
		silent <- n.waitUntil(ctx, func() bool { return !n.healthOf(m.ID).Has(peer.Up) }) == nil
	}()
	a, err := n.ask(ctx, m.Addr, m.ID, request{Digest: token}, nil)
	if cancel(); <-silent && err != nil {
		err = errors.New("it is out of reach")
	}
	return a.Digest, err
}
