// Package pipeline carries clicks from the nodes through Kafka to ClickHouse, and reads them there.
//
// Every step may repeat itself. An event gets its id and time at the node, and ClickHouse keeps one
// row for each id, so none is counted twice.
package pipeline

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/internal/clicks"
)

const (
	eventVersion  = 1
	maxFieldBytes = 1024
	// ClickHouse refuses an insert that spans over 100 months, and with it the good events.
	maxEventAge  = 7 * 365 * 24 * time.Hour
	maxEventLead = 365 * 24 * time.Hour
)

// An event is the JSON value of one Kafka record. Fields without a value are left out.
type event struct {
	Version   int    `json:"v"`
	ID        string `json:"id"`
	Time      int64  `json:"time"`
	Namespace string `json:"namespace"`
	Code      string `json:"code"`
	Bot       bool   `json:"bot"`
	Country   string `json:"country"`
	Browser   string `json:"browser"`
	System    string `json:"system"`
	Device    string `json:"device"`
	Referrer  string `json:"referrer"`
	// Destination is a hash. The first release's consumer drops it.
	Destination string `json:"destination"`
}

// appendEvent is written out, as it runs for every redirect.
func appendEvent(dst []byte, id [16]byte, c *clicks.Click) []byte {
	dst = hex.AppendEncode(append(dst, `{"v":1,"id":"`...), id[:])
	dst = strconv.AppendInt(append(dst, `","time":`...), c.Time.Unix(), 10)
	code := c.Key
	if namespace, rest, ok := bytes.Cut(code, []byte{0}); ok {
		dst, code = appendPlain(dst, "namespace", namespace), rest
	}
	dst, _ = jsontext.AppendQuote(append(dst, `,"code":`...), code) // a link's code is UTF-8
	if c.Bot {
		return append(dst, `,"bot":true}`...)
	}
	if c.Country[0] != 0 {
		dst = appendPlain(dst, "country", c.Country[:])
	}
	dst = appendPlain(dst, "browser", clicks.Browsers[c.Browser].Name)
	dst = appendPlain(dst, "system", clicks.Systems[c.System].Name)
	dst = appendPlain(dst, "device", clicks.Devices[c.Device].Name)
	if c.Destination != 0 {
		dst = append(c.Destination.Append(append(dst, `,"destination":"`...)), '"')
	}
	return append(appendPlain(dst, "referrer", c.Referrer), '}')
}

// appendPlain adds a member whose value needs no escapes.
func appendPlain[T string | []byte](dst []byte, name string, value T) []byte {
	if len(value) == 0 {
		return dst
	}
	dst = append(append(append(dst, `,"`...), name...), `":"`...)
	return append(append(dst, value...), '"')
}

// appendRow checks an event and appends it in RowBinary, in the order of columns. The last of them is
// the destination, for a table that has it.
func appendRow(dst, value []byte, now time.Time, withDestination bool) ([]byte, error) {
	var e event
	if err := json.Unmarshal(value, &e); err != nil {
		return dst, err
	}
	id, err := hex.DecodeString(e.ID)
	switch {
	case e.Version != eventVersion:
		return dst, fmt.Errorf("its version is %d, and this hopring reads %d", e.Version, eventVersion)
	case err != nil || len(id) != 16:
		return dst, errors.New("its id is not 32 hexadecimal digits")
	case e.Time < now.Add(-maxEventAge).Unix() || e.Time > now.Add(maxEventLead).Unix():
		return dst, errors.New("its time is years from now")
	case e.Code == "":
		return dst, errors.New("it has no code")
	}
	row := append(binary.LittleEndian.AppendUint32(append(dst, id...), uint32(e.Time)), 0)
	if e.Bot {
		row[len(row)-1] = 1
	}
	texts := []string{e.Namespace, e.Code, e.Country, e.Browser, e.System, e.Device, e.Referrer, e.Destination}
	if !withDestination {
		texts = texts[:len(texts)-1]
	}
	for _, text := range texts {
		if len(text) > maxFieldBytes {
			return dst, fmt.Errorf("it has a field of over %d bytes", maxFieldBytes)
		}
		row = append(binary.AppendUvarint(row, uint64(len(text))), text...)
	}
	return row, nil
}
