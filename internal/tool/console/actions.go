package console

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// An action is done to one row of the key's page that its request names.
type action struct {
	Verb   string `json:"verb"`
	Handle string `json:"handle"`
	// Digest picks out a dead letter in a list, where it has no lasting handle.
	Digest string `json:"digest"`
}

const maxActionBytes = 1 << 10

var errRowGone = refuse(http.StatusGone, "it is no longer there, so nothing was changed")

// reviveFromList moves an element in one step. It pushes first, since only that can fail.
const reviveFromList = `if not redis.call('LPOS', KEYS[1], ARGV[1]) then return 0 end
redis.call('RPUSH', KEYS[2], ARGV[1])
return redis.call('LREM', KEYS[1], 1, ARGV[1])`

// act carries out an action and logs the outcome. A browser too old to say where a request
// comes from still lets no other site send this Content-Type.
func (c *Console) act(r *http.Request) (any, error) {
	if !c.keyspace.Settings().Get().HTTPActions {
		return nil, refuse(http.StatusForbidden, "actions are off: start the server with http-actions yes")
	}
	var a action
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(io.LimitReader(r.Body, maxActionBytes)).Decode(&a) != nil {
		return nil, refuse(http.StatusBadRequest, "an action must come as application/json")
	}
	name, err := c.keyOf(r, "key")
	if err != nil {
		return nil, err
	}
	command, err := c.commandFor(r, name, a)
	if err == nil {
		err = c.run(r, name.DB, command)
	}
	outcome := "done"
	if err != nil {
		outcome = err.Error()
	}
	c.log.Info("console action", "action", shown(a.Verb), "user", userOf(r).Name, "client", r.RemoteAddr,
		"db", name.DB, "key", name.Name, "row", shown(a.Handle), "outcome", outcome)
	return struct{}{}, err
}

// commandFor returns the command that does an action, if the user has the rights for it.
func (c *Console) commandFor(r *http.Request, name keyName, a action) ([]string, error) {
	switch a.Verb {
	case "release":
		return c.permitted(r, "LRELEASE", string(name.key), a.Handle)
	case "cancel":
		return c.permitted(r, "LACK", string(name.key), a.Handle)
	case "revive", "discard":
		return c.commandForLetter(r, name, a)
	}
	return nil, refuse(http.StatusBadRequest, "there is no such action")
}

func (c *Console) permitted(r *http.Request, command ...string) ([]string, error) {
	return command, c.permit(r, command[0], command[1:]...)
}

func (c *Console) commandForLetter(r *http.Request, name keyName, a action) ([]string, error) {
	var element *string
	page, err := c.openKey(r, func(raw []byte, digest string) {
		if digest == a.Digest {
			element = new(string(raw))
		}
	})
	switch {
	case err != nil:
		return nil, err
	case page.Refusal != "":
		return nil, refusal{http.StatusForbidden, page.Refusal}
	case page.Part != deadPart || page.Queue != nil && page.Dead == nil:
		return nil, errRowGone
	case page.Queue == nil:
		return c.commandForEntry(r, name, a)
	case page.Dead.Type == value.Stream.String():
		return c.commandForEntry(r, page.Dead.keyName, a)
	case element == nil:
		return nil, errRowGone
	}
	dead := string(page.Dead.key)
	remove, err := c.permitted(r, "LREM", dead, "1", *element)
	if err != nil || a.Verb == "discard" {
		return remove, err
	}
	return []string{"EVAL", reviveFromList, "2", dead, string(name.key), *element}, c.permit(r, "RPUSH", string(name.key), *element)
}

func (c *Console) commandForEntry(r *http.Request, log keyName, a action) ([]string, error) {
	id, ok := stream.ParseID([]byte(a.Handle), 0)
	if !ok {
		return nil, errRowGone
	}
	var source []byte
	var isLetter bool
	err := c.lookAt(r.Context(), log, func(_ *keyspace.Tx, k *keyspace.Key) {
		if k != nil && k.Kind() == value.Stream {
			entry, _ := stream.Of(&k.Value).Get(id)
			source, isLetter = sourceOf(entry)
			source = bytes.Clone(source)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case !isLetter:
		return nil, errRowGone
	case a.Verb == "discard":
		return c.permitted(r, "XDEL", string(log.key), id.String())
	}
	return c.permitted(r, "LREVIVE", string(log.key), string(source), "RIGHT", id.String())
}

// run gives a command whose reply is a count, or an array of one.
func (c *Console) run(r *http.Request, db int, command []string) error {
	args := make([][]byte, len(command))
	for i, word := range command {
		args[i] = []byte(word)
	}
	reply, err := c.engine.DoIn(r.Context(), db, args)
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "it is not known whether this took effect: %v", err)
	}
	if len(reply.Items) == 1 {
		reply = reply.Items[0]
	}
	switch {
	case reply.Type == '-':
		return refuse(http.StatusConflict, "%s", c.explain(reply.Text))
	case reply.Text == "0":
		return errRowGone
	}
	return nil
}

// explain adds to a follower's refusal where to go instead.
func (c *Console) explain(failure string) string {
	code, _, _ := strings.Cut(failure, " ")
	if c.engine.Group == nil || code != "READONLY" && code != "MOVED" {
		return failure
	}
	switch g := c.engine.Group.Status(); {
	case g.Role == session.Leader:
		return failure
	case g.HasLeader:
		return "this node does not lead its group: use the console of the leader, the node at " + g.Leader.Addr
	}
	return "this node does not lead its group, and knows of no leader"
}
