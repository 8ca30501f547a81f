// Package codes turns ids into generated codes, and keeps a node supplied with ids.
//
// A code is a keyed permutation of an id, so codes cannot be guessed from one another. Those of small
// letters alone are skipped, because they could be routes.
package codes

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"strings"
)

// All of these are part of the stored format.
const (
	// Length is the length of a generated code.
	Length = 7
	// BlockSize is how many ids one claim reserves.
	BlockSize = 1024
	// Blocks leaves out the last, partial block.
	Blocks = wide * narrow / BlockSize

	alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	narrow   = 62 * 62 * 62
	wide     = 62 * narrow
	rounds   = 10
)

// A Permutation hides the order of ids, so that one code tells nothing of the next. It is a
// Feistel network over 62^4 by 62^3, with AES as the round function.
type Permutation struct{ aes cipher.Block }

// NewPermutation returns the permutation for a store's secret.
func NewPermutation(secret [32]byte) Permutation {
	block, _ := aes.NewCipher(secret[:]) // fails only for another length of key
	return Permutation{block}
}

func (p Permutation) round(scratch *[aes.BlockSize]byte, round int, half uint64) uint64 {
	binary.BigEndian.PutUint64(scratch[:], uint64(round))
	binary.BigEndian.PutUint64(scratch[8:], half)
	p.aes.Encrypt(scratch[:], scratch[:])
	return binary.BigEndian.Uint64(scratch[:]) % wide
}

// Code returns the code of an id below 62^7.
func (p Permutation) Code(id uint64) string {
	var scratch [aes.BlockSize]byte
	for i := range rounds {
		left, right := id/narrow, id%narrow
		id = right*wide + (left+p.round(&scratch, i, right))%wide
	}
	var code [Length]byte
	for i := Length - 1; i >= 0; i-- {
		code[i], id = alphabet[id%62], id/62
	}
	return string(code[:])
}

// Block returns the block that a code belongs to, or false if no generator could make the code.
func (p Permutation) Block(code []byte) (uint64, bool) {
	if len(code) != Length {
		return 0, false
	}
	var id uint64
	for _, c := range code {
		digit := strings.IndexByte(alphabet, c)
		if digit < 0 {
			return 0, false
		}
		id = id*62 + uint64(digit)
	}
	var scratch [aes.BlockSize]byte
	for i := rounds - 1; i >= 0; i-- {
		right, mixed := id/wide, id%wide
		id = (mixed+wide-p.round(&scratch, i, right))%wide*narrow + right
	}
	return id / BlockSize, id/BlockSize < Blocks
}
