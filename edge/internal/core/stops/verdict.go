package stops

import (
	"crypto/sha256"
	"time"
)

// MaxMemo bounds a verdict's memo, so that over 150,000 verdicts fit.
const MaxMemo = 64

// A Digest stands for a destination, byte for byte as its link has it. It is too long for anyone to
// have another's URL stopped by getting one of their own flagged.
type Digest [16]byte

// DigestOf is part of the stored format.
func DigestOf(destination []byte) Digest {
	sum := sha256.Sum256(destination)
	return Digest(sum[:len(Digest{})])
}

// A Verdict is what Safe Browsing has said of a destination.
type Verdict struct {
	Destination Digest
	// Threats are none while the verdict is suspended. It then stops no link.
	Threats Threats
	// Memo is whatever its writer needs to check it again, in at most MaxMemo bytes of any kind.
	Memo string
	// At is when the destination was first flagged, or its suspension ended. It is set by the write.
	At time.Time
}

// Entry is the verdict as its table has it.
func (v Verdict) Entry() Entry {
	return Entry{string(v.Destination[:]), Origin{Note: v.Memo, Threats: v.Threats, At: v.At}}
}

func verdictOf(e Entry) Verdict { return Verdict{Digest([]byte(e.Name)), e.Threats, e.Note, e.At} }

// Threats is a set of Safe Browsing's threat types. The bits are stored.
type Threats uint8

// The threat types.
const (
	Malware Threats = 1 << iota
	SocialEngineering
	UnwantedSoftware
	HarmfulApplication
)

var threatNames = [...]string{"MALWARE", "SOCIAL_ENGINEERING", "UNWANTED_SOFTWARE", "POTENTIALLY_HARMFUL_APPLICATION"}

// ThreatNamed takes a type as Safe Browsing spells it. An unknown one gives none.
func ThreatNamed(name string) Threats {
	for bit, known := range threatNames {
		if name == known {
			return 1 << bit
		}
	}
	return 0
}

// Names reverses ThreatNamed.
func (t Threats) Names() (names []string) {
	for bit, name := range threatNames {
		if t&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}
