package list

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/s2"

	"github.com/sheafdb/sheaf/internal/container/tree"
)

// A chunk is a block in a deque's tree, perhaps compressed. s2 removes what
// repeats. It leaves ids and numbers as they are, and those are most of what
// remains of similar lines, so a Huffman code follows where it helps.
type chunk struct {
	data       []byte
	textBytes  int64
	compressed bool
	huffman    bool
	// Where the block's entries lie, so that Prefetch need not wait for its header.
	entriesAt, entriesBytes uint16
}

// maxHuffmanBytes is the size of a decoder's buffer.
const maxHuffmanBytes = 16 << 10

var huffmanPool = sync.Pool{New: func() any {
	return &huff0.Scratch{Reuse: huff0.ReusePolicyNone, MaxDecodedSize: maxHuffmanBytes}
}}

type (
	chunkItem   = tree.Item[struct{}, chunk]
	chunkCursor = tree.Cursor[struct{}, chunk]
)

func itemOf(b block) chunkItem {
	return chunkItem{
		Leaf: chunk{
			data: b, textBytes: int64(b.textBytes()),
			entriesAt: uint16(b.field(entriesAt)), entriesBytes: uint16(len(b.entries())),
		},
		Count: int64(b.count()),
		Bytes: int64(cap(b)),
	}
}

// compressedItemOf is itemOf with the block compressed, if that saves an eighth.
func compressedItemOf(b block) (item chunkItem, ok bool) {
	size := b.usedBytes()
	bound := s2.MaxEncodedLen(size)
	if bound < 0 {
		return item, false
	}
	scratch := borrowScratch(size + bound)
	defer returnScratch(scratch)
	tight := b
	if size < len(b) {
		tight = b.moveTo((*scratch)[:size])
	}
	small := s2.EncodeBetter((*scratch)[size:], tight) //nolint:staticcheck // its successor is one more module, and chunks are never stored
	item = itemOf(b)
	coder := huffmanPool.Get().(*huff0.Scratch)
	defer huffmanPool.Put(coder)
	if len(small) < maxHuffmanBytes {
		if smaller, _, err := huff0.Compress1X(small, coder); err == nil {
			small, item.Leaf.huffman = smaller, true
		}
	}
	if len(small) > size-size/8 {
		return item, false
	}
	item.Leaf.data, item.Leaf.compressed = bytes.Clone(small), true
	item.Bytes = int64(cap(item.Leaf.data))
	return item, true
}

// inflate decompresses the chunk into buf, or into a new block if buf is too small.
func (c *chunk) inflate(buf []byte) block {
	data := c.data
	if c.huffman {
		coder := huffmanPool.Get().(*huff0.Scratch)
		defer huffmanPool.Put(coder)
		_, coded, err := huff0.ReadTable(data, coder)
		mustInflate(err)
		data, err = coder.Decompress1X(coded)
		mustInflate(err)
	}
	b, err := s2.Decode(buf, data)
	mustInflate(err)
	return b
}

func mustInflate(err error) {
	if err != nil {
		panic("list: a compressed chunk is damaged: " + err.Error())
	}
}

// read lends the chunk's block to use. It leaves a compressed chunk as it is,
// since clones may be reading it too.
func (c *chunk) read(use func(block)) {
	if !c.compressed {
		use(c.data)
		return
	}
	scratch := borrowScratch(maxBlockBytes)
	use(c.inflate(*scratch))
	returnScratch(scratch)
}

// writable returns the item's block, or a copy if it may not be changed in place.
func writable(item chunkItem) block {
	switch {
	case item.Leaf.compressed:
		return item.Leaf.inflate(nil)
	case item.Shared:
		return bytes.Clone(item.Leaf.data)
	}
	return item.Leaf.data
}
