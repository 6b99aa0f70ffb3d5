package store_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

func TestSharedUsersTravelInRecordsAndSnapshots(t *testing.T) {
	leader, follower, newcomer := newMember(t), newFollower(t), newFollower(t)
	for _, m := range []*member{leader, follower, newcomer} {
		m.Engine.ShareUsers()
	}
	admin, local, ann := leader.Client(), follower.Client(), follower.Client()
	admin.Expect("ACL SETUSER ann on >secret ~a* +get (+set ~b*)", "+OK")
	admin.Expect("FLUSHALL", "+OK")
	ann.Expect("AUTH ann secret", "-WRONGPASS...")
	follower.mustCatchUp(leader)
	ann.Expect("AUTH ann secret", "+OK")
	ann.Expect("GET b", "-NOPERM...")
	newcomer.loadFrom(leader)
	newcomer.Client().Expect("ACL LIST", admin.Do("ACL", "LIST").String())

	local.Expect("ACL SETUSER ann +@all", "-READONLY...")
	local.Expect("MULTI", "+OK")
	local.Expect("ACL DELUSER ann", "+QUEUED")
	local.Expect("EXEC", "-EXECABORT...")
	admin.Expect("CONFIG SET requirepass mine", "-ERR CONFIG SET failed (possibly related to argument 'requirepass') - this group stores its users...")

	admin.Expect("MULTI", "+OK")
	admin.Expect("ACL DELUSER ann", "+QUEUED")
	admin.Expect("EXEC", "[:1]")
	follower.mustCatchUp(leader)
	if reply, err := ann.TryReceive(); err == nil {
		t.Errorf("a deleted user's client got %s", reply)
	}

	// A leader that is deposed goes back to what was committed.
	admin.Expect("ACL SETUSER lost on nopass", "+OK")
	leader.Keyspace.SetPassive(keyspace.Following, true)
	leader.loadFrom(follower)
	admin.Expect("ACL USERS", `["default"]`)
}
