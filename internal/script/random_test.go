package script

import (
	"flag"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

var (
	programs  = flag.Uint64("programs", 300, "how many random programs to compare with Redis")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first random program")
)

func TestRandomProgramsAgreeWithRedis(t *testing.T) {
	redis, sheaf := peertest.Dial(t, peertest.Redis.Start(t).Addr), newRig(t)
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*programs && failures < 10; seed++ {
		program := generate(seed)
		want, got := redis.Do("EVAL", program, "0"), sheaf.eval(program)
		if want.Type != '*' {
			t.Fatalf("seed %d: Redis did not run the program: %v", seed, want)
		}
		if got.String() == want.String() {
			continue
		}
		for len(got.Items) > 1 && len(want.Items) > 1 && got.Items[0].Text == want.Items[0].Text {
			got.Items, want.Items = got.Items[1:], want.Items[1:]
		}
		t.Errorf("seed %d, from the first difference:\n got %.200s\nwant %.200s", seed, got, want)
		if failures++; *programs == 1 {
			t.Log(program)
		}
	}
}
