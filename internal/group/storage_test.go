package group

import (
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

func TestAHugeEntryStaysInMemoryUntilItIsDelivered(t *testing.T) {
	var s storage
	for i, sizeBytes := range []int{1, 2 * recentBytes, 1} {
		s.remember([]*pb.Entry{peer.NewEntry(uint64(i+1), 1, pb.EntryNormal, make([]byte, sizeBytes))})
	}
	if s.release(1); len(s.recentEntries(2, 4, maxMessageBytes)) != 1 {
		t.Error("it would be read from the disk")
	}
	if s.release(2); s.sizeBytes > recentBytes {
		t.Errorf("%d bytes are kept", s.sizeBytes)
	}
}
