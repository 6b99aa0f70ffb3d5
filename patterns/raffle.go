package patterns

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A Raffle draws winners among those who entered. Nobody enters twice or wins twice.
// The chance is the server's, which is not fit for cryptography.
type Raffle struct {
	store  *Store
	prefix string
}

// NewRaffle returns the raffle with this name.
func NewRaffle(store *Store, name string) *Raffle {
	return &Raffle{store, slotPrefix("raffle", name)}
}

func (r *Raffle) pool() string { return r.prefix + "pool" }

func (r *Raffle) won() string { return r.prefix + "won" }

func (r *Raffle) prize(prize string) string { return r.prefix + "prize:" + escape(prize) }

// KEYS: pool, won. ARGV: user.
var enterScript = newScript(`
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 0 end
return redis.call('SADD', KEYS[1], ARGV[1])`)

// KEYS: pool, won, prize. ARGV: the number to draw.
var drawScript = redis.NewScript(`
if redis.call('SCARD', KEYS[3]) == 0 then
  redis.call('SCARD', KEYS[2]) -- a key of another type must fail before anyone leaves the pool
  for _, winner in ipairs(redis.call('SPOP', KEYS[1], ARGV[1])) do
    redis.call('SADD', KEYS[2], winner)
    redis.call('SADD', KEYS[3], winner)
  end
end
return redis.call('SMEMBERS', KEYS[3])`)

// Enter puts user in the pool. It returns false for one who entered before, winner or not.
func (r *Raffle) Enter(ctx context.Context, user string) (bool, error) {
	keys := []string{r.pool(), r.won()}
	return r.store.patient(ctx, func() *redis.Cmd { return enterScript.runOnce(ctx, r.store.client, keys, user) }).Bool()
}

// Len is the number of entrants who have not won.
func (r *Raffle) Len(ctx context.Context) (int64, error) {
	return r.store.client.SCard(ctx, r.pool()).Result()
}

// Preview returns up to n different entrants at random, and leaves them in the pool.
func (r *Raffle) Preview(ctx context.Context, n int) ([]string, error) {
	return r.store.client.SRandMemberN(ctx, r.pool(), int64(max(n, 0))).Result()
}

// Draw takes n entrants from the pool at random, or all if there are fewer, and records them as
// the winners of a prize in the same step. It returns them sorted. Once a prize has winners,
// Draw returns those and draws no more, so it is safe to call again after an error.
func (r *Raffle) Draw(ctx context.Context, prize string, n int) ([]string, error) {
	keys := []string{r.pool(), r.won(), r.prize(prize)}
	return sorted(r.store.patient(ctx, func() *redis.Cmd { return drawScript.Run(ctx, r.store.client, keys, max(n, 0)) }).StringSlice())
}

// Winners returns those who were drawn for a prize, sorted.
func (r *Raffle) Winners(ctx context.Context, prize string) ([]string, error) {
	return sorted(r.store.client.SMembers(ctx, r.prize(prize)).Result())
}
