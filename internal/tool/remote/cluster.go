package remote

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/slot"
)

// At returns an Endpoint like e for another node of its cluster. The address is as Redis writes
// it: an IPv6 host may lack its brackets, and no host at all stands for e's.
func (e *Endpoint) At(addr string) Endpoint {
	there, colon := *e, strings.LastIndexByte(addr, ':')
	if there.Socket, there.Port = "", addr[colon+1:]; colon > 0 {
		there.Host = strings.Trim(addr[:colon], "[]")
	}
	return there
}

// Redirection takes a MOVED or an ASK apart. For any other error, addr is empty.
func Redirection(err error) (addr string, asks bool) {
	reply, _ := errors.AsType[resp.Error](err)
	if words := strings.Fields(string(reply)); len(words) == 3 && (words[0] == "MOVED" || words[0] == "ASK") {
		return words[2], words[0] == "ASK"
	}
	return "", false
}

// Passing reports whether an error reply says that a command did not run, and may soon.
func Passing(err error) bool {
	reply, _ := errors.AsType[resp.Error](err)
	code, _, _ := strings.Cut(string(reply), " ")
	return code == "TRYAGAIN" || code == "CLUSTERDOWN" || code == "LOADING" || code == "READONLY"
}

// Masters returns the address of each slot's master, for At, as the node at c knows them.
func (c *Conn) Masters() (*[slot.Count]string, error) {
	reply, err := c.Do("CLUSTER", "SLOTS")
	if err != nil {
		return nil, err
	}
	masters := new([slot.Count]string)
	for _, row := range reply.Items {
		if len(row.Items) < 3 || len(row.Items[2].Items) < 2 {
			return nil, fmt.Errorf("CLUSTER SLOTS replied %.100s", row)
		}
		first, _ := resp.ParseInt([]byte(row.Items[0].Text))
		last, _ := resp.ParseInt([]byte(row.Items[1].Text))
		addr := net.JoinHostPort(row.Items[2].Items[0].Text, row.Items[2].Items[1].Text)
		for s := max(first, 0); s <= min(last, slot.Count-1); s++ {
			masters[s] = addr
		}
	}
	for s, addr := range masters {
		if addr == "" {
			return nil, fmt.Errorf("slot %d of the cluster has no master", s)
		}
	}
	return masters, nil
}
