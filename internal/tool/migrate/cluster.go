package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// mastersOf returns the address of each slot's master in the cluster that has a node at an endpoint.
func mastersOf(ctx context.Context, node remote.Endpoint) (*[slot.Count]string, error) {
	conn, err := node.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	masters, err := conn.Masters()
	if err != nil {
		err = fmt.Errorf("%s: %w", node.Address(), err)
	}
	return masters, err
}

func distinct(masters *[slot.Count]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(masters[:])))
}

// LoadCluster is LoadServer for every master of the cluster that has a node at an endpoint.
func (im *Importer) LoadCluster(node remote.Endpoint) error {
	masters, err := mastersOf(context.Background(), node)
	if err != nil {
		return err
	}
	im.wholeCluster = true
	for _, addr := range distinct(masters) {
		master := node.At(addr)
		conn, err := master.Dial(context.Background())
		if err != nil {
			return err
		}
		err = im.LoadServer(conn, "")
		if conn.Close(); err != nil {
			return fmt.Errorf("%s: %w", addr, err)
		}
	}
	after, err := mastersOf(context.Background(), node)
	if err == nil && *after != *masters {
		err = errors.New("the cluster's slots moved during the copy, which may have missed their keys")
	}
	return err
}

const (
	// A Courier sends its keys once it has this many, or this much.
	courierKeys, courierBytes = 4096, 4 << 20
	// It tries for deliveryPatience, which outlasts an election, and gives a node replyPatience.
	deliveryPatience, replyPatience = 30 * time.Second, 2 * time.Minute
)

// A Courier takes keys to their owners in a running cluster, through failovers and moves of slots.
type Courier struct {
	node      remote.Endpoint
	masters   *[slot.Count]string
	conns     map[string]*remote.Conn
	restores  [][]string
	sizeBytes int
}

// NewCourier returns one for the cluster that has a node at an endpoint. It must be closed.
func NewCourier(node remote.Endpoint) (*Courier, error) {
	masters, err := mastersOf(context.Background(), node)
	return &Courier{node: node, masters: masters, conns: map[string]*remote.Conn{}}, err
}

// Close drops its connections.
func (c *Courier) Close() {
	for conn := range maps.Values(c.conns) {
		conn.Close()
	}
}

// exchange sends commands to a node, and returns the replies that came before any error.
func (c *Courier) exchange(addr string, commands ...[]string) (replies []resp.Reply, err error) {
	conn := c.conns[addr]
	if conn == nil {
		node := c.node.At(addr)
		if conn, err = node.Dial(context.Background()); err != nil {
			return nil, err
		}
		c.conns[addr] = conn
	}
	defer time.AfterFunc(replyPatience, conn.Close).Stop()
	for _, command := range commands {
		conn.Send(command...)
	}
	for range commands {
		reply, err := conn.Receive()
		if err != nil {
			conn.Close()
			delete(c.conns, addr)
			return replies, fmt.Errorf("%s: %w", addr, err)
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// onEveryMaster returns the replies to a command, or the first error among them.
func (c *Courier) onEveryMaster(command ...string) (all []resp.Reply, err error) {
	for _, addr := range distinct(c.masters) {
		replies, err := c.exchange(addr, command)
		if err != nil {
			return nil, err
		} else if err := remote.ErrorIn(replies[0]); err != nil {
			return nil, fmt.Errorf("%s: %w", addr, err)
		}
		all = append(all, replies...)
	}
	return all, nil
}

// ClusterIsEmpty reports whether no master has a key.
func (c *Courier) ClusterIsEmpty() (bool, error) {
	sizes, err := c.onEveryMaster("DBSIZE")
	return !slices.ContainsFunc(sizes, func(size resp.Reply) bool { return size.Text != "0" }), err
}

// carry takes a key, and uses its value up.
func (c *Courier) carry(db int, key []byte, deadline int64, kind value.Kind, v *value.Value) error {
	if db != 0 {
		return fmt.Errorf("the data uses database %d, and a cluster has only database 0", db)
	}
	payload := ops.Dump(kind, v)
	c.restores = append(c.restores, []string{"RESTORE", string(key), strconv.FormatInt(deadline, 10), string(payload), "REPLACE", "ABSTTL"})
	if c.sizeBytes += len(key) + len(payload); len(c.restores) < courierKeys && c.sizeBytes < courierBytes {
		return nil
	}
	return c.deliver()
}

// deliver returns once every key that it carries has been acknowledged. One may be sent twice, to no harm.
func (c *Courier) deliver() error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		byOwner := map[string][][]string{}
		for _, restore := range c.restores {
			owner := c.masters[slot.Of([]byte(restore[1]))]
			byOwner[owner] = append(byOwner[owner], restore)
		}
		var trouble error
		c.restores, c.sizeBytes = nil, 0
		for owner, restores := range byOwner {
			replies, err := c.exchange(owner, restores...)
			trouble, c.restores = cmp.Or(err, trouble), append(c.restores, restores[len(replies):]...)
			for i, reply := range replies {
				err := remote.ErrorIn(reply)
				if elsewhere, _ := remote.Redirection(err); elsewhere != "" || remote.Passing(err) {
					trouble, c.restores = err, append(c.restores, restores[i])
				} else if err != nil {
					return fmt.Errorf("%s refuses the key %.200q: %w", owner, restores[i][1], err)
				}
			}
		}
		if trouble == nil || time.Since(began) > deliveryPatience {
			return trouble
		}
		c.refresh()
	}
}

// refresh asks the nodes that it knows for the masters, until one answers.
func (c *Courier) refresh() {
	for _, addr := range append(distinct(c.masters), c.node.Address()) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		masters, err := mastersOf(ctx, c.node.At(addr))
		if cancel(); err == nil && *masters != *c.masters {
			c.masters = masters
			return
		}
	}
}

// Deliver ends an import that has a Courier. It sends what commands have made in the store, and
// gives every master the function libraries.
func (im *Importer) Deliver() error {
	cut, err := snapshot.Take(im.keyspace.NewReplayRunner(), nil)
	if err != nil {
		return err
	}
	defer cut.Close()
	for item := range cut.Items() {
		if err := im.Courier.carry(item.DB, item.Name, item.Deadline, item.Kind, &item.Value); err != nil {
			return err
		}
	}
	if err := im.Courier.deliver(); err != nil {
		return err
	}
	im.Courier.refresh()
	for _, source := range ops.Libraries(cut.Extras) {
		if _, err := im.Courier.onEveryMaster("FUNCTION", "LOAD", "REPLACE", string(source)); err != nil {
			return err
		}
	}
	return nil
}
