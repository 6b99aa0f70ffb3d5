package shell

import (
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// maxHops is how many redirections one command follows. The next is shown as the error that it is.
const maxHops = 16

var errRedirected = errors.New("the command is to be sent elsewhere")

// A redirection is one command's way through a cluster.
type redirection struct {
	hopsLeft int
	// What must come before the command, on the new connection.
	preamble [][]string
}

// redirect reports whether a reply has sent the session to another node. A transaction goes along
// while it is empty. One with commands, or a WATCH, cannot.
func (s *session) redirect(reply resp.Reply, way *redirection) bool {
	addr, asks := remote.Redirection(remote.ErrorIn(reply))
	if !s.redirects || addr == "" || way.hopsLeft == 0 || len(s.queued) > 0 || s.watching {
		return false
	}
	if way.hopsLeft--; asks {
		way.preamble = append(way.preamble, []string{"ASKING"})
	}
	if s.queued != nil {
		way.preamble = append(way.preamble, []string{"MULTI"})
	}
	s.disconnect()
	if s.endpoint = s.endpoint.At(addr); s.interactive {
		fmt.Fprintln(s.out, "-> Redirected to", escapeControls(s.endpoint.Address(), ""))
	}
	return true
}

func (s *session) arrive(way *redirection) error {
	for _, command := range way.preamble {
		reply, err := s.conn.Do(command...)
		if err != nil {
			return err
		}
		s.follow(command, reply)
	}
	way.preamble = nil
	return nil
}
