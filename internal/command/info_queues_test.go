package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestInfoSumsQueuesOfEveryShardFromAnywhere(t *testing.T) {
	c := storetest.New(t, "queue-metrics", "q*").Client()
	for i := range 200 {
		c.Do("RPUSH", fmt.Sprint("q", i), "a", "b")
	}
	alone, scripted := c.Do("INFO").Text, c.Do("EVAL", "return redis.call('INFO')", "0").Text
	c.Do("MULTI")
	c.Do("INFO", "queues")
	c.Do("LLEN", "q7")
	for i, text := range []string{alone, scripted, c.Do("EXEC").Items[0].Text} {
		if !strings.Contains(text, "queues:200\r") || !strings.Contains(text, "queues_ready:400\r") {
			t.Errorf("way %d gave %s", i, text)
		}
	}
}
