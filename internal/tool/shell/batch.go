package shell

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

// repeat runs a job's command as often as asked, or until it fails.
func (s *session) repeat(j job) {
	for run := 0; run != j.runs && !s.failed && !s.done && !s.lost; run++ {
		if run > 0 {
			time.Sleep(j.pause)
		}
		s.run(context.Background(), j.command)
	}
}

// scan prints the names of keys as the pages come.
func (s *session) scan(j job) {
	err := s.connect(context.Background())
	for cursor := "0"; err == nil; time.Sleep(j.pause) {
		var page resp.Reply
		if page, err = s.conn.Do("SCAN", cursor, "MATCH", cmp.Or(j.pattern, "*"), "COUNT", cmp.Or(j.count, "1000")); err != nil {
			break
		}
		if len(page.Items) != 2 {
			err = errors.New("the reply to SCAN is not a cursor and keys")
			break
		}
		for _, key := range page.Items[1].Items {
			err = cmp.Or(err, s.print([]string{"SCAN"}, key))
		}
		if cursor = page.Items[0].Text; cursor == "0" {
			break
		}
	}
	if err != nil {
		s.complain(err)
	}
}
