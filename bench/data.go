//go:build linux

package main

import (
	"fmt"
	"strconv"
)

// data generates members. The same index gives the same member, and no two indexes collide.
var data generator

type generator struct {
	seed   uint64
	prefix string
	scale  float64
	spare  string // a member of the shape in use that no set holds
}

// At maxScale the largest data set still has fewer members than number can tell apart.
const minScale, maxScale = 0.01, 16

// scaled is the size of a data set that has n items at -scale 1.
func scaled(n int) int { return max(int(float64(n)*data.scale), 1) }

// mix is a bijection on 64-bit numbers (the SplitMix64 finalizer).
func (g *generator) mix(i int) uint64 {
	x := uint64(i) + g.seed*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// number scatters indexes below 90 million over the eight-digit numbers, with a Feistel network.
func (g *generator) number(i int) string {
	const low, high = 10_000, 9_000
	a, b := i%low, i/low
	for round := range 2 {
		a = (a + int(g.mix(b<<2|round)%low)) % low
		b = (b + int(g.mix(a<<2|round|2)%high)) % high
	}
	return strconv.Itoa(10_000_000 + b*low + a)
}

func (g *generator) id(i int) string { return g.prefix + g.number(i) }

// snowflake is a sparse 64-bit id, as time-ordered id schemes hand out.
func (g *generator) snowflake(i int) string {
	return strconv.FormatUint(1<<60+g.mix(i)>>32<<27+uint64(i), 10)
}

// token is an opaque 24-byte member with nothing to exploit.
func (g *generator) token(i int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	text := make([]byte, 24)
	for j := range text {
		text[j] = alphabet[g.mix(i*3+j/8)>>(j%8*6)&63]
	}
	return string(text)
}

func (g *generator) job(i int) string {
	return fmt.Sprintf(`{"id":"%s","template":"welcome","to":"%s"}`, g.token(i), g.id(i))
}

func (g *generator) pick(i, n int) int { return int(g.mix(^i) % uint64(n)) }
