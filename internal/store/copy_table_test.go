package store_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
)

// The random test of copies knows only the commands that its driver makes. This one fails
// for a write command that the driver leaves out, or never makes well enough to change anything.
func TestEveryWriteCommandMakesARecordThatACopyCanApply(t *testing.T) {
	unseen := map[string]bool{}
	for _, row := range command.Table.Rows() {
		if row.Flags&(session.Write|session.Refused) == session.Write && len(row.Subcommands) == 0 {
			unseen[row.Name] = true
		}
	}
	leader, follower := newMember(t), newFollower(t)
	d := driver{random: cmdgen.New(1), client: leader.Client()}
	for tries := 0; len(unseen) > 0 && tries < 100_000; tries++ {
		for _, words := range d.next() {
			row, err := command.Table.Resolve(argsOf(words))
			if err != nil || row.Flags&session.Immediate != 0 || !unseen[row.Name] && d.random.IntN(10) != 0 {
				continue
			}
			follower.apply(leader.takeRecords())
			if row.Flags&session.Blocking != 0 {
				d.run([]string{"MULTI"}, words, []string{"EXEC"}) // where it does not wait
			} else {
				d.run(words)
			}
			records := leader.takeRecords()
			if follower.apply(records); records != nil && unseen[row.Name] {
				delete(unseen, row.Name)
				if differing := follower.catchUp(leader); differing != nil {
					t.Fatalf("%s differ after %.200q", differing, words)
				}
			}
		}
		if d.recent = nil; tries%100 == 0 {
			leader.Clock.Advance(20 * time.Millisecond)
		}
	}
	if len(unseen) > 0 {
		t.Errorf("these never changed anything, and need a template in cmdgen or the driver: %s", slices.Sorted(maps.Keys(unseen)))
	}
	leader.Keyspace.SetPassive(keyspace.Following, true)
	leader.Keyspace.Quiesce()
	follower.mustCatchUp(leader)
	if got, want := follower.takeEvents(), leader.takeEvents(); !maps.EqualFunc(got, want, slices.Equal) {
		t.Error("the copy's events differ")
	}
}
