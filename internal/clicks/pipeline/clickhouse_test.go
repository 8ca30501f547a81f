package pipeline

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
)

const day = 24 * time.Hour

var midnight = time.Date(2026, 1, 20, 0, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rowsOf takes model[from:to] through the event's encoding. A click's id is its place.
func rowsOf(t *testing.T, model testclicks.Model, from, to int) (rows []byte) {
	for i := from; i < to; i++ {
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], uint64(i))
		var err error
		rows, err = appendRow(rows, appendEvent(nil, id, &model[i]), midnight, true)
		must(t, err)
	}
	return rows
}

func TestEveryStatement(t *testing.T) {
	for _, engine := range []string{"debian", "chdb"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			address := testclicks.ClickHouse(t, engine).Address
			testStatements(t, address)
			testRetention(t, address)
			testErasing(t, address)
			testTheFirstReleasesTable(t, address)
		})
	}
}

func testStatements(t *testing.T, address string) {
	ctx, end := t.Context(), midnight.Add(60*day)
	open := func(retention time.Duration) *ClickHouse {
		db, err := NewClickHouse(strings.Replace(address, "//", "//default:@", 1)+"/stats", retention, func() time.Time { return end })
		must(t, err)
		t.Cleanup(db.Close)
		return db
	}
	db := open(0)
	var model testclicks.Model
	model.Check(t, db, midnight, end)

	random := rand.New(rand.NewPCG(1, 2))
	for h := range 60 * 24 {
		model = append(model, testclicks.RandomClick(random, midnight.Add(time.Duration(h)*time.Hour)))
		model = append(model, model[len(model)-1]) // a twin, but for its id
	}
	if db.insert(ctx, rowsOf(t, model, 0, 1), true) == nil {
		t.Fatal("an insert worked without a table")
	}
	// That made the table. Now everything arrives twice, cut differently.
	for _, cut := range [][2]int{{0, 1000}, {1000, len(model)}, {0, 1700}, {1700, len(model)}} {
		must(t, db.insert(ctx, rowsOf(t, model, cut[0], cut[1]), true))
	}
	must(t, db.create(ctx))
	must(t, db.expire(ctx))
	model.Check(t, db, midnight, end)
	model.Check(t, db, midnight.Add(7*time.Hour), midnight.Add(30*time.Hour))

	// The most keys of the greatest length must fit in the queries.
	only := []string{"a"}
	for i := range 320 {
		only = append(only, fmt.Sprint(strings.Repeat("n", 253), "\x00", i%10, strings.Repeat("𠀀", 127)))
	}
	if top, err := db.Top(ctx, midnight, end, clicks.Among{Keys: only}, 5); err != nil || len(top) != 1 || top[0].Name != "a" {
		t.Errorf("got %v, %v", top, err)
	}

	// Retention hides January and half of February at once, and drops January.
	brief := open(30 * day)
	model[30*24*2:].Check(t, brief, midnight, end)
	must(t, brief.expire(ctx))
	model[12*24*2:].Check(t, db, midnight, end)

	first := len(model)
	for i := range clicks.MaxNames + 50 {
		model = append(model, clicks.Click{Time: end, Key: []byte("viral"), Referrer: fmt.Appendf(nil, "%d.example", i)})
	}
	must(t, db.insert(ctx, rowsOf(t, model, first, len(model)), true))
	stats, err := db.Stats(ctx, "viral", end, end.Add(time.Hour))
	must(t, err)
	if referrers := stats.By[clicks.Referrer]; len(referrers) != clicks.MaxNames+1 || referrers[clicks.Other] != 50 {
		t.Errorf("%d referrers, with %d clicks as other", len(referrers), referrers[clicks.Other])
	}
}

func testTheFirstReleasesTable(t *testing.T, address string) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(3, 4))
	db, err := NewClickHouse(address+"/first", 0, func() time.Time { return midnight })
	must(t, err)
	t.Cleanup(db.Close)
	must(t, db.exec(ctx, "CREATE DATABASE first"))
	must(t, db.exec(ctx, strings.Replace(createTable, ", destination String", "", 1), "first"))

	// A consumer that may not change the table keeps all but the destinations.
	var model testclicks.Model
	var rows []byte
	for i := range 200 {
		click := testclicks.RandomClick(random, midnight)
		rows, err = appendRow(rows, appendEvent(nil, [16]byte{15: byte(i)}, &click), midnight, false)
		must(t, err)
		click.Destination = 0
		model = append(model, click)
	}
	must(t, db.insert(ctx, rows, false))
	model.Check(t, db, midnight, midnight.Add(day))

	for range 2 {
		refusal, err := db.addDestinations(ctx)
		must(t, errors.Join(refusal, err))
	}
	for range 200 {
		model = append(model, testclicks.RandomClick(random, midnight))
	}
	must(t, db.insert(ctx, rowsOf(t, model, 200, 400), true))
	model.Check(t, db, midnight, midnight.Add(day))
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	for _, address := range []string{"tcp://u:hunter2@host:9000", "http://u:hunter2@host/a;b", "http://u:hunter2@host?database=x", "http://u:hunter2%@host"} {
		if _, err := NewClickHouse(address, 0, time.Now); err == nil || !strings.Contains(err.Error(), "--clickhouse") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	for flag, k := range map[string]Kafka{
		"--kafka:":         {Brokers: []string{"host:port"}},
		"--kafka-topic":    {Topic: "a b"},
		"--kafka-ca":       {CA: "clickhouse_test.go"},
		"--kafka-password": {User: "u"},
		"--kafka-sasl":     {User: "u", Password: "p", SASL: "kerberos"},
	} {
		if _, err := NewProducer(k); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%+v: got %v", k, err)
		}
	}
}
