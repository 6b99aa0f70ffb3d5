package console

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// health fails while the store could not take a write or, if it follows in a group, serve a
// read. With role=leader, a follower fails too. It tells nothing of the data, so it does not
// wait for the log.
func (c *Console) health(w http.ResponseWriter, r *http.Request) {
	role := r.URL.Query().Get("role")
	if role != "" && role != string(session.Leader) {
		http.Error(w, "role can only be leader", http.StatusBadRequest)
	} else if err := c.fault(role != ""); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	} else {
		_, _ = w.Write([]byte("ok\n")) // a client that has gone needs no answer
	}
}

func (c *Console) fault(mustLead bool) error {
	if group := c.engine.Group; group != nil {
		switch g := group.Status(); {
		case g.Role == session.Leader:
		case mustLead:
			return errors.New("this node is not the leader")
		default:
			return cmp.Or(outOfStep(&g), c.engine.DiskStatus().Log.Fault)
		}
	}
	if err := c.engine.DiskStatus().Unsaved; err != nil {
		return err
	}
	runner := c.keyspace.NewRunner()
	runner.Impatient = true
	return runner.Do(1, func(tx *keyspace.Tx) error { return tx.Admit(0) })
}

// outOfStep says why a node's data may lag without bound, if it may.
func outOfStep(g *session.GroupStatus) error {
	switch {
	case g.Role == session.Leader:
	case g.Role == session.Removed:
		return errors.New("this node has been removed from its group")
	case !g.Readable:
		return errors.New("this node is catching up")
	case !g.HasLeader:
		return errors.New("this node has no leader")
	}
	return nil
}
