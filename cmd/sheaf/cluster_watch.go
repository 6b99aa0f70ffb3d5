package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const (
	// A node has replyPatience to answer. An order is tried again for orderPatience, which outlasts
	// an election, or for dialPatience if no node has answered at all.
	replyPatience, orderPatience, dialPatience = 10 * time.Second, 30 * time.Second, 3 * time.Second
	watchInterval                              = 50 * time.Millisecond
)

// once runs a command on a connection of its own.
func (o *operator) once(node remote.Endpoint, command ...string) (resp.Reply, error) {
	ctx, cancel := context.WithTimeout(o.ctx, replyPatience)
	defer cancel()
	conn, err := node.Dial(ctx)
	if err != nil {
		return resp.Reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	reply, err := conn.Do(command...)
	if err != nil {
		err = fmt.Errorf("%s: %w", node.Address(), cmp.Or(ctx.Err(), err))
	}
	return reply, err
}

// order runs a command that may be repeated, wherever it is redirected, and returns who answered.
func (o *operator) order(first remote.Endpoint, command ...string) (reply resp.Reply, node remote.Endpoint, err error) {
	node, patience := first, dialPatience
	for began := time.Now(); ; {
		reply, err = o.once(node, command...)
		_, answered := errors.AsType[resp.Error](err)
		addr, _ := remote.Redirection(err)
		if answered {
			patience = orderPatience
		}
		switch {
		case addr != "":
			node = first.At(addr)
		case err == nil, answered && !remote.Passing(err):
			return reply, node, err
		default:
			node = first
		}
		if time.Since(began) > patience || !pause(o.ctx, watchInterval) {
			return reply, node, err
		}
	}
}

// A clusterSurvey is one node's CLUSTER STATUS.
type clusterSurvey struct {
	node             remote.Endpoint
	id, self, keeper string
	epoch            int64
	settled          bool
	groups           []groupSurvey
	// keys is that node's DBSIZE, from surveyLeaders.
	keys int64
}

type groupSurvey struct {
	id, leader, problem         string
	members                     []string
	listed                      bool
	slots, wanted, keys, hidden int64
	move                        map[string]resp.Reply
}

func numberIn(reply resp.Reply) int64 {
	n, _ := resp.ParseInt([]byte(reply.Text))
	return n
}

func readSurvey(node remote.Endpoint, reply resp.Reply) (*clusterSurvey, error) {
	f := fieldsOf(reply)
	c := &clusterSurvey{node: node, id: f["id"].Text, self: f["group"].Text, keeper: f["keeper"].Text, epoch: numberIn(f["epoch"]), settled: numberIn(f["settled"]) == 1}
	for _, item := range f["groups"].Items {
		f := fieldsOf(item)
		g := groupSurvey{
			id: f["id"].Text, leader: f["leader"].Text, problem: f["problem"].Text, listed: numberIn(f["listed"]) == 1, move: fieldsOf(f["move"]),
			slots: numberIn(f["slots"]), wanted: numberIn(f["wanted"]), keys: numberIn(f["keys"]), hidden: numberIn(f["hidden-keys"]),
		}
		for _, addr := range f["members"].Items {
			g.members = append(g.members, addr.Text)
		}
		if len(g.members) > 0 {
			c.groups = append(c.groups, g)
		}
	}
	if c.own() == nil {
		return nil, fmt.Errorf("%s: CLUSTER STATUS replied %.100s", node.Address(), reply)
	}
	return c, nil
}

func (o *operator) survey(node remote.Endpoint) (*clusterSurvey, error) {
	reply, _, err := o.order(node, "CLUSTER", "STATUS")
	if err != nil {
		return nil, err
	}
	return readSurvey(node, reply)
}

// surveyLeaders waits for the group of each node to have a leader, and surveys that.
func (o *operator) surveyLeaders(nodes []remote.Endpoint) (surveys []*clusterSurvey, err error) {
	for _, node := range nodes {
		var c *clusterSurvey
		for began := time.Now(); c == nil || c.own().leader == ""; {
			if c != nil && (time.Since(began) > orderPatience || !pause(o.ctx, watchInterval)) {
				return nil, fmt.Errorf("the group of %s has no leader; see sheaf group status", node.Address())
			}
			if c, err = o.survey(node); err != nil {
				return nil, err
			}
		}
		if c, err = o.survey(node.At(c.own().leader)); err != nil {
			return nil, err
		}
		keys, _, err := o.order(c.node, "DBSIZE")
		if err != nil {
			return nil, err
		}
		c.own().leader, c.keys, surveys = c.node.Address(), numberIn(keys), append(surveys, c)
	}
	return surveys, nil
}

func (c *clusterSurvey) own() *groupSurvey { return c.group(c.self) }

func (c *clusterSurvey) group(id string) *groupSurvey {
	if i := slices.IndexFunc(c.groups, func(g groupSurvey) bool { return g.id == id }); i >= 0 {
		return &c.groups[i]
	}
	return nil
}

// activity says what a group is doing, or why it is not.
func (c *clusterSurvey) activity(g *groupSurvey) string {
	switch to := c.group(g.move["to"].Text); {
	case g.leader == "":
		return "has no leader in reach"
	case to != nil:
		return fmt.Sprintf("gives %s slots to %s: %s, %s of %s keys, %.1f MB", g.move["slots"].Text, to.members[0],
			g.move["step"].Text, g.move["sent-keys"].Text, g.move["keys"].Text, float64(numberIn(g.move["sent-bytes"]))/1e6)
	case g.problem != "":
		return "is held up: " + g.problem
	case g.hidden > 0:
		return fmt.Sprintf("has %d keys on their way in or out", g.hidden)
	case !g.listed:
		return "is not in the cluster"
	case g.wanted == 0:
		return "is being removed"
	case g.slots != g.wanted:
		return fmt.Sprintf("is to have %d slots", g.wanted)
	}
	return ""
}

func (c *clusterSurvey) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Cluster %s, plan %d, as %s sees it\n", printable(c.id), c.epoch, c.node.Address())
	fmt.Fprintln(w, "LEADER\tOTHER MEMBERS\tSLOTS\tKEYS\tSTATE")
	for _, g := range c.groups {
		state := cmp.Or(c.activity(&g), "serves")
		if g.id == c.keeper {
			state += "; keeps the plan"
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%s\n", printable(g.members[0]), cmp.Or(printable(strings.Join(g.members[1:], " ")), "-"), g.slots, g.keys, printable(state))
	}
	return w.Flush()
}

// watch shows progress until every node in reach has seen the keeper's plan carried out.
func (o *operator) watch(keeper remote.Endpoint) error {
	last, err := o.survey(keeper)
	if err != nil {
		return err
	}
	epoch, shownAt, shown := last.epoch, time.Now(), ""
	for {
		c, settled := o.canvass(last, epoch)
		if c == nil {
			return errors.New("no node of the cluster answers; the moves go on when they are back")
		} else if last = c; settled {
			return c.print(o.out)
		}
		var lines strings.Builder
		for _, g := range c.groups {
			if activity := c.activity(&g); activity != "" {
				fmt.Fprintf(&lines, "%s %s\n", printable(g.members[0]), printable(activity))
			}
		}
		if lines.String() != shown && time.Since(shownAt) >= time.Second {
			shown, shownAt = lines.String(), time.Now()
			fmt.Fprint(o.out, shown)
		}
		if !pause(o.ctx, watchInterval) {
			return o.ctx.Err()
		}
	}
}

// canvass asks the nodes that a survey lists, up to the first that has not settled on a plan or a later one.
func (o *operator) canvass(known *clusterSurvey, epoch int64) (last *clusterSurvey, settled bool) {
	for _, g := range known.groups {
		for _, addr := range g.members {
			node := known.node.At(addr)
			reply, err := o.once(node, "CLUSTER", "STATUS")
			if err != nil {
				continue
			}
			c, err := readSurvey(node, reply)
			switch {
			case err != nil || c.id != known.id || c.own().leader == "": // one that is cut off never hears
			case c.epoch < epoch:
				return known, false
			case !c.settled:
				return c, false
			case last == nil || c.own().listed:
				last = c
			}
		}
	}
	return last, last != nil
}
