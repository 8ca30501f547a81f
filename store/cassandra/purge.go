package cassandra

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/fair"
	"hopring/store"
)

// A purge goes over the nodes of all lists twice. A deleted link has no tags, so only its owner's
// lists still tell which of everyone's may name it, and they must go last.
const (
	sweeping = 's'
	dropping = 'd'
)

var errLate = errors.New("the step has had its time")

type purge struct {
	*Store
	owner string
	late  func() bool
	pass  byte
	// done is the last node that the pass has dealt with, or zero.
	done entry
}

// PurgeLists implements role.ListPurger.
func (s inner) PurgeLists(ctx context.Context, owner, cursor string) (next string, _ error) {
	return (&purge{Store: s.Store, owner: owner, late: halfTime(ctx)}).step(ctx, cursor)
}

func (p *purge) step(ctx context.Context, cursor string) (next string, _ error) {
	if p.pass = sweeping; p.owner == "" {
		return "", fmt.Errorf("%w: a purge needs an owner", store.ErrRejected)
	} else if cursor != "" && !p.resume(cursor) {
		return "", store.ErrBadCursor
	}
	for {
		switch more, err := p.page(ctx); {
		case errors.Is(err, errLate):
			return p.cursor(), nil
		case err != nil || !more && p.pass == dropping:
			return "", err
		case !more:
			p.pass, p.done = dropping, entry{}
		}
	}
}

func (p *purge) cursor() string {
	encode := base64.RawURLEncoding.EncodeToString
	return string(p.pass) + encode([]byte(p.done.list)) + "." + encode([]byte(p.done.key))
}

func (p *purge) resume(cursor string) bool {
	first, second, _ := strings.Cut(cursor[1:], ".")
	list, _ := base64.RawURLEncoding.DecodeString(first)
	node, _ := base64.RawURLEncoding.DecodeString(second)
	p.pass, p.done = cursor[0], entry{string(list), string(node)}
	return p.cursor() == cursor && (p.pass == sweeping || p.pass == dropping) && len(cursor) < 1<<15
}

// page deals with the next nodes, and reports whether there were any.
func (p *purge) page(ctx context.Context) (more bool, _ error) {
	const selectNodes = `SELECT DISTINCT list, node FROM lists`
	query := cql(selectNodes+` LIMIT ?`, scanPage)
	if p.done.list != "" {
		query = cql(selectNodes+` WHERE token(list, node) > token(?, ?) LIMIT ?`, p.done.list, p.done.key, scanPage)
	}
	nodes, err := readAll(ctx, p.Store, gocql.EachQuorum, query, func(iter *gocql.Iter) (node entry, ok bool) {
		ok = iter.Scan(&node.list, &node.key)
		return node, ok
	})
	for _, node := range nodes {
		switch shelf, owner, tag := splitList(node.list); {
		case p.pass == sweeping && owner == "" && tag != "":
			err = p.sweepShared(ctx, node, newestList(shelf+p.owner, tag))
		case p.pass == dropping && owner == p.owner:
			if node.key == "" && tag != "" {
				if _, err = p.prune(ctx, entry{list: newestList(shelf, tag)}); err == nil {
					_, err = p.sweepTags(ctx, "", tagKey(tag), 1, time.Now())
				}
			}
			if err == nil {
				err = p.write(ctx, cql(`DELETE`+whereNode, node.list, node.key))
			}
		}
		if err != nil {
			break
		} else if p.done = node; p.late() {
			return true, errLate
		}
	}
	return len(nodes) > 0, err
}

// splitList undoes newestList, aliasList and tagList. The shelf is that of all owners, to which an owner's adds the name.
func splitList(list string) (shelf, owner, tag string) {
	if shelf = list[1:]; !isTagList(list) && !strings.HasPrefix(list, aliasList("")) {
		tag = tagOf(list)
		_, shelf, _ = strings.Cut(strings.TrimSuffix(list, tag), ":")
	}
	at := strings.LastIndexByte(shelf, 0) + 1
	return shelf[:at], shelf[at:], tag
}

// tagOf undoes newestList.
func tagOf(list string) string {
	length, rest, _ := strings.Cut(list, ":")
	if n, err := strconv.Atoi(strings.TrimPrefix(length, "n")); err == nil && n >= 0 && n <= len(rest) {
		return rest[n:]
	}
	return ""
}

func (p *purge) rows(ctx context.Context, node entry, limit int) ([]string, error) {
	leave, err := fair.Step(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return readAll(ctx, p.Store, gocql.EachQuorum, cql(`SELECT key`+whereNode+` LIMIT ?`, node.list, node.key, limit), single[string])
}

// wholeNode is more rows than any number of writers overfill a node with.
const wholeNode = 1 << 20

// sweepShared takes the dead entries out of a node of everyone's list of a tag, if the owner has a list of it too.
func (p *purge) sweepShared(ctx context.Context, node entry, own string) error {
	rows, err := p.rows(ctx, entry{list: own}, 1)
	if len(rows) > 0 {
		rows, err = p.rows(ctx, node, wholeNode)
	}
	if err != nil {
		return err
	}
	var keys []placed
	for _, row := range rows {
		if len(row) > len(node.key)+1 {
			keys = append(keys, placed{entry{node.list, row}, node.key})
		}
	}
	links, err := p.resolve(ctx, keys, func() bool { return false })
	if err != nil {
		return err
	}
	var dead, suspects []slot
	for i, link := range links {
		if e := keys[i].entry; link.Deleted {
			dead = append(dead, slot{e, node.key, time.Now()})
		} else if !slices.Contains(entriesOf(link), e) {
			suspects = append(suspects, slot{entry: e, node: node.key})
		}
	}
	if err := p.sweep(ctx, dead, 1); err != nil {
		return err
	}
	return (&listRepair{Store: p.Store}).bury(ctx, suspects)
}

// prune removes the pointers below a node until it meets a key, as they alone would keep a tag's name
// in the table. Whoever starts to use the tag meanwhile writes its pointers again within a second.
func (p *purge) prune(ctx context.Context, node entry) (empty bool, _ error) {
	rows, err := p.rows(ctx, node, wholeNode)
	if err != nil || slices.ContainsFunc(rows, func(row string) bool { return len(row) > len(node.key)+1 }) {
		return false, err
	}
	for _, child := range rows {
		before := time.Now()
		if empty, err := p.prune(ctx, entry{node.list, child}); !empty {
			return false, err
		}
		if err := p.write(ctx, cql(deleteKey, before.UnixMicro(), node.list, node.key, child)); err != nil {
			return false, err
		} else if p.late() {
			return false, errLate
		}
	}
	return true, nil
}
