package main

import (
	"context"
	"errors"
	"testing"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func TestWorkerFinishesGoodJobsAndDelaysBadOnes(t *testing.T) {
	db, err := sheaf.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	jobs, ended := db.List("jobs"), make(chan error, 1)
	go func() { ended <- work(ctx, jobs) }()

	conn, err := db.Dial(ctx, "", "")
	if err != nil {
		t.Fatal(err)
	}
	peertest.NewClient(t, conn).Expect(`RPUSH jobs send-welcome:42 "" send-welcome:43`, ":3")
	peertest.Eventually(t, "only the empty job to be left, waiting for its next try", func() bool {
		info, err := jobs.Info()
		return err == nil && info.Ready == 0 && info.Leased == 0 && info.Scheduled == 1
	})
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
