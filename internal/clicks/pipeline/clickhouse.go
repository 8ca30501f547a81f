package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// The statements keep to what both ClickHouse 18 and current releases understand. So there is no TTL,
// and text travels in hexadecimal instead of as a parameter.
const (
	createTable = `CREATE TABLE IF NOT EXISTS %s.clicks (
	id FixedString(16), time DateTime('UTC'), bot UInt8, namespace String, code String,
	country String, browser String, system String, device String, referrer String, destination String
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(time) ORDER BY (namespace, code, time, id)`
	insertRows = `INSERT INTO %s.clicks (id, time, bot, namespace, code, country, browser, system, device, referrer%s) FORMAT RowBinary`
	addColumn  = `ALTER TABLE %s.clicks ADD COLUMN destination String`

	maxAnswerBytes = 64 << 20
)

var (
	databaseName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// UNKNOWN_TABLE and UNKNOWN_DATABASE. Some releases wrap the message in JSON.
	missingTable = regexp.MustCompile(`^(\{"exception": *")?Code: (60|81)\b`)
	// UNKNOWN_IDENTIFIER.
	missingColumn = regexp.MustCompile(`^(\{"exception": *")?Code: 47\b`)

	errNoTable  = errors.New("the table is missing; hopring consume makes it")
	errNoColumn = errors.New("the table lacks a column")
)

// ClickHouse is a clicks.Reader, and the Consumer's destination.
type ClickHouse struct {
	http      *http.Client
	endpoint  string
	user      *url.Userinfo
	database  string
	retention time.Duration
	now       func() time.Time
}

// NewClickHouse takes the URL of the HTTP interface, whose path may name a database. It does not
// connect. Clicks older than retention are forgotten, unless that is zero.
func NewClickHouse(address string, retention time.Duration, now func() time.Time) (*ClickHouse, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// No error quotes the address, which may hold a password.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" {
		return nil, errors.New("--clickhouse must be the URL of its HTTP interface, such as http://USER:PASSWORD@HOST:8123/DATABASE")
	}
	database := cmp.Or(strings.Trim(u.Path, "/"), "hopring")
	if !databaseName.MatchString(database) {
		return nil, errors.New("--clickhouse: the database's name may have only letters, digits and underscores")
	}
	return &ClickHouse{
		http: &http.Client{
			// ClickHouse closes a connection that has been idle for 3 s or more, by version.
			Transport:     &http.Transport{IdleConnTimeout: 2 * time.Second},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		endpoint: u.Scheme + "://" + u.Host + "/", user: u.User, database: database, retention: retention, now: now,
	}, nil
}

// Close drops the idle connections.
func (db *ClickHouse) Close() { db.http.CloseIdleConnections() }

func (db *ClickHouse) post(ctx context.Context, params url.Values, body []byte) ([]byte, error) {
	// Otherwise an error could follow a status of 200.
	params.Set("wait_end_of_query", "1")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, db.endpoint+"?"+params.Encode(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if db.user != nil {
		password, _ := db.user.Password()
		request.SetBasicAuth(db.user.Username(), password)
	}
	response, err := db.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("--clickhouse %s: %w", db.endpoint, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	switch {
	case err != nil:
	case response.StatusCode == http.StatusOK:
		return answer, nil
	case missingTable.Match(answer):
		err = errNoTable
	case missingColumn.Match(answer):
		err = fmt.Errorf("%w: %.300s", errNoColumn, bytes.TrimSpace(answer))
	default:
		err = fmt.Errorf("%s: %.300s", response.Status, bytes.TrimSpace(answer))
	}
	return nil, fmt.Errorf("--clickhouse %s: %w", db.endpoint, err)
}

func (db *ClickHouse) exec(ctx context.Context, format string, args ...any) error {
	_, err := db.post(ctx, url.Values{}, fmt.Appendf(nil, format, args...))
	return err
}

// A row is what every query selects. Clicks is text, as releases differ on quoting 64-bit numbers.
type row struct {
	Part   int    `json:"part"`
	Name   string `json:"name"`
	Clicks int64  `json:"clicks,string"`
}

func (db *ClickHouse) query(ctx context.Context, format string, args ...any) (rows []row, err error) {
	answer, err := db.post(ctx, url.Values{}, fmt.Appendf(nil, format+" FORMAT JSONEachRow", args...))
	for lines := json.NewDecoder(bytes.NewReader(answer)); err == nil && lines.More(); {
		var r row
		if err = lines.Decode(&r); err != nil {
			return nil, fmt.Errorf("--clickhouse %s does not answer as ClickHouse does: %w", db.endpoint, err)
		}
		rows = append(rows, r)
	}
	return rows, err
}

// create leaves a table that exists alone, so an operator may make a replicated one and keep the right.
func (db *ClickHouse) create(ctx context.Context) error {
	_, err := db.query(ctx, "SELECT code AS name FROM %s.clicks LIMIT 0", db.database)
	if !errors.Is(err, errNoTable) {
		return err
	}
	made := db.exec(ctx, "CREATE DATABASE IF NOT EXISTS %s", db.database)
	if err := db.exec(ctx, createTable, db.database); err != nil {
		return errors.Join(made, err)
	}
	return nil
}

// addDestinations gives a table from the first release its new column. If the table still lacks it,
// refusal says why.
func (db *ClickHouse) addDestinations(ctx context.Context) (refusal, err error) {
	look := func() error {
		_, err := db.query(ctx, "SELECT destination AS name FROM %s.clicks LIMIT 0", db.database)
		return err
	}
	if err = look(); !errors.Is(err, errNoColumn) {
		return nil, err
	}
	refusal = db.exec(ctx, addColumn, db.database)
	if err = look(); errors.Is(err, errNoColumn) && refusal != nil {
		return refusal, nil
	}
	return nil, err
}

func (db *ClickHouse) insert(ctx context.Context, rows []byte, withDestination bool) error {
	more := ""
	if withDestination {
		more = ", destination"
	}
	_, err := db.post(ctx, url.Values{"query": {fmt.Sprintf(insertRows, db.database, more)}}, rows)
	if errors.Is(err, errNoTable) {
		return errors.Join(err, db.create(ctx))
	}
	return err
}
