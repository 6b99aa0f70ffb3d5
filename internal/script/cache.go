package script

import (
	"bytes"
	"container/list"
	"crypto/sha1"
	"encoding/hex"
	"sync"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Limits on the cache. Past either, the scripts used longest ago are dropped,
// those that only EVAL brought first.
const (
	maxEvaluated  = 500
	maxCacheBytes = 256 << 20
)

// A Cache holds compiled EVAL scripts. The zero Cache is empty.
type Cache struct {
	mu       sync.Mutex
	byDigest map[string]*cached
	// bySource spares EVAL the SHA-1 of a long script.
	bySource          map[string]*cached
	evaluated, loaded list.List // of *cached, last used first
	bytes             int
	evictions         int64
}

type cached struct {
	Script
	source string
	bytes  int
	queue  *list.List
	place  *list.Element
}

func digest(data []byte) string {
	sum := sha1.Sum(data)
	return hex.EncodeToString(sum[:])
}

// Compile returns the script with the given source. One that is to be kept, as by
// SCRIPT LOAD, is not pushed out by the scripts that pass through EVAL.
func (c *Cache) Compile(source []byte, keep bool) (*Script, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.bySource[string(source)]
	if entry == nil {
		var err error
		if entry, err = compileScript(source); err != nil {
			return nil, err
		}
		c.add(entry, keep)
	} else if keep && entry.queue != &c.loaded {
		c.remove(entry)
		c.add(entry, keep)
	}
	entry.queue.MoveToFront(entry.place)
	return &entry.Script, nil
}

func compileScript(source []byte) (*cached, error) {
	entry := &cached{Script: Script{Name: digest(source)}, source: string(source)}
	flags, body, err := scriptHeader(entry.source)
	if err != nil {
		return nil, err
	}
	program, err := lua.Compile(scriptChunk, body)
	if err != nil {
		return nil, resp.Error("ERR Error compiling script (new function): " + err.Error())
	}
	const overheadBytes = 384 // the entry, its digest and its places in the maps and a queue
	entry.Flags, entry.code, entry.bytes = flags, program.Function(), overheadBytes+len(source)+program.SizeBytes()
	return entry, nil
}

func (c *Cache) add(entry *cached, keep bool) {
	for !keep && c.evaluated.Len() >= maxEvaluated || c.bytes > 0 && c.bytes+entry.bytes > maxCacheBytes {
		oldest := c.evaluated.Back()
		if oldest == nil {
			oldest = c.loaded.Back()
		}
		c.remove(oldest.Value.(*cached))
		c.evictions++
	}
	if c.byDigest == nil {
		c.byDigest, c.bySource = map[string]*cached{}, map[string]*cached{}
	}
	if entry.queue = &c.evaluated; keep {
		entry.queue = &c.loaded
	}
	entry.place = entry.queue.PushFront(entry)
	c.byDigest[entry.Name], c.bySource[entry.source] = entry, entry
	c.bytes += entry.bytes
}

func (c *Cache) remove(entry *cached) {
	entry.queue.Remove(entry.place)
	delete(c.byDigest, entry.Name)
	delete(c.bySource, entry.source)
	c.bytes -= entry.bytes
}

// Find returns the script with a SHA-1, given in hex of either case, or nil.
func (c *Cache) Find(sha []byte) *Script {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.byDigest[string(sha)]
	if entry == nil && len(sha) == 2*sha1.Size {
		entry = c.byDigest[string(bytes.ToLower(sha))]
	}
	if entry == nil {
		return nil
	}
	entry.queue.MoveToFront(entry.place)
	return &entry.Script
}

// FlushScripts empties the cache.
func (c *Cache) FlushScripts() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byDigest, c.bySource, c.bytes = nil, nil, 0
	c.evaluated.Init()
	c.loaded.Init()
}

// CacheStats describes the cache.
type CacheStats struct {
	Scripts, Bytes int
	Evictions      int64
}

// CacheStats returns the figures.
func (c *Cache) CacheStats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return CacheStats{len(c.byDigest), c.bytes, c.evictions}
}

// ResetStats sets the count of evictions to zero.
func (c *Cache) ResetStats() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictions = 0
}
