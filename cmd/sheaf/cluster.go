package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const clusterUsage = `Usage:
  sheaf cluster demo [--port 6379] [--dir DIR] [--groups 3] [--nodes 3]
      Runs that many groups, of that many nodes each, on this machine, from that port up.
      It starts again any node that you kill. Without --dir, their data goes when the demo ends.
  sheaf cluster create ADDRESS...
      Makes a cluster of groups, each named by one of its nodes, and shares the slots out evenly.
      One of them may hold data. Every node needs cluster-enabled yes, and the same group-secret.
  sheaf cluster add CLUSTER-ADDRESS NEW-ADDRESS...
      Adds empty groups, gives them the cluster's functions, and evens out the slots.
  sheaf cluster remove CLUSTER-ADDRESS ADDRESS
      Moves a group's slots to the others, and drops it.
  sheaf cluster status [ADDRESS]
      Lists the groups, with their slots, keys and moves. Fails if some slot is not served.

The groups move the slots by themselves, so a command may be interrupted, and run again to watch.
An address is HOST:PORT or a URL. All but demo take --pass-file, --cacert, --cert, --key, --sni
and --insecure, as sheaf cli does.
`

func clusterTool(args []string) error {
	return runAction("cluster", clusterUsage, "demo, create, add, remove or status", args, map[string]action{
		"demo":   clusterDemo,
		"create": onNodes("the address of one node of each group", 1, -1, (*operator).create),
		"add":    onNodes("a node of the cluster, and then one of each new group", 2, -1, (*operator).add),
		"remove": onNodes("a node of the cluster, and then one of the group to remove", 2, 2, (*operator).remove),
		"status": onNodes("one node", 0, 1, (*operator).status),
	})
}

// onNodes returns an action whose arguments are from least to most addresses; -1 is any number.
func onNodes(wanted string, least, most int, run func(o *operator, nodes []remote.Endpoint) error) action {
	return func(flags *flag.FlagSet) func([]string) error {
		base := remote.EndpointFromEnvironment()
		base.AddFlags(flags)
		return func(arguments []string) error {
			if len(arguments) < least || most >= 0 && len(arguments) > most {
				return fmt.Errorf("cluster: name %s; see sheaf cluster --help", wanted)
			}
			nodes := []remote.Endpoint{base}
			for i, where := range arguments {
				if !remote.IsURL(where) {
					where = "redis://" + where
				}
				node := nodes[0] // what the first URL says of passwords and TLS holds for the rest
				node.Host, node.Port, node.Socket = "", "", ""
				if err := node.SetURL(where); err != nil {
					return err
				}
				nodes = append(nodes[:i], node)
			}
			if err := run(&operator{ctx: context.Background(), out: os.Stdout}, nodes); err != nil {
				return errors.New(printable(err.Error()))
			}
			return nil
		}
	}
}

// An operator changes a cluster. It only tells the group that keeps the plan what is wanted, and watches.
type operator struct {
	ctx context.Context
	out io.Writer
}

func (o *operator) status(nodes []remote.Endpoint) error {
	c, err := o.survey(nodes[0])
	if err != nil {
		return err
	} else if c.id == "" {
		return fmt.Errorf("the group of %s is in no cluster yet; see sheaf cluster create", nodes[0].Address())
	}
	if err = c.print(o.out); err == nil && slices.ContainsFunc(c.groups, func(g groupSurvey) bool { return g.leader == "" && g.slots > 0 }) {
		err = errors.New("some slots belong to a group that has no leader in reach")
	}
	return err
}

func (o *operator) create(nodes []remote.Endpoint) error {
	surveys, err := o.surveyLeaders(nodes)
	if err != nil {
		return err
	}
	first := slices.IndexFunc(surveys, func(c *clusterSurvey) bool { return c.own().listed })
	if first < 0 {
		first = max(slices.IndexFunc(surveys, func(c *clusterSurvey) bool { return c.keys > 0 }), 0)
	}
	founder := surveys[first]
	newcomers := slices.Delete(surveys, first, first+1)
	if err := founder.checkNewcomers(newcomers); err != nil {
		return err
	}
	if _, _, err := o.order(founder.node, "CLUSTER", "CREATE"); err != nil {
		return err
	}
	return o.admit(founder, newcomers)
}

func (o *operator) add(nodes []remote.Endpoint) error {
	surveys, err := o.surveyLeaders(nodes)
	if err != nil {
		return err
	} else if surveys[0].id == "" {
		return fmt.Errorf("the group of %s is in no cluster yet; see sheaf cluster create", nodes[0].Address())
	}
	if err := surveys[0].checkNewcomers(surveys[1:]); err != nil {
		return err
	}
	return o.admit(surveys[0], surveys[1:])
}

// checkNewcomers refuses, before anything has changed, what the cluster would.
func (c *clusterSurvey) checkNewcomers(newcomers []*clusterSurvey) error {
	for _, other := range newcomers {
		switch {
		case other.self == c.self || other.id != "" && other.id == c.id:
		case other.own().listed:
			return fmt.Errorf("the group of %s is in another cluster", other.node.Address())
		case other.keys > 0:
			return fmt.Errorf("the group of %s holds keys, which only the first group of a cluster may", other.node.Address())
		}
	}
	return nil
}

func (o *operator) admit(cluster *clusterSurvey, newcomers []*clusterSurvey) error {
	functions, keeper, err := o.order(cluster.node, "FUNCTION", "DUMP")
	command := []string{"CLUSTER", "ADD"}
	for _, c := range newcomers {
		if command = append(command, c.own().leader); err == nil && !c.own().listed && c.self != cluster.self {
			_, _, err = o.order(c.node, "FUNCTION", "RESTORE", functions.Text, "REPLACE")
		}
	}
	if err == nil && len(newcomers) > 0 {
		_, keeper, err = o.order(cluster.node, command...)
	}
	if err != nil {
		return err
	}
	return o.watch(keeper)
}

func (o *operator) remove(nodes []remote.Endpoint) error {
	cluster, err := o.survey(nodes[0])
	if err != nil {
		return err
	}
	addr, keeper := nodes[1].Address(), nodes[0]
	if !slices.ContainsFunc(cluster.groups, func(g groupSurvey) bool { return g.listed && slices.Contains(g.members, addr) }) {
		// It may be known by another name, or have been dropped already.
		leaver, err := o.survey(nodes[1])
		if err != nil || leaver.id != cluster.id || cluster.id == "" {
			return fmt.Errorf("no group of this cluster has a member at %s", addr)
		}
		if addr = leaver.own().members[0]; !slices.ContainsFunc(cluster.groups, func(g groupSurvey) bool { return g.listed && g.id == leaver.self }) {
			addr = ""
		}
	}
	if addr != "" {
		_, keeper, err = o.order(nodes[0], "CLUSTER", "REMOVE", addr)
	}
	if err == nil {
		err = o.watch(keeper)
	}
	if err == nil {
		_, err = fmt.Fprintf(o.out, "The group of %s is out of the cluster, and its nodes can be stopped.\n", nodes[1].Address())
	}
	return err
}
