package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/sitefile"
	"hopring/internal/wire"
	"hopring/store"
)

// namedFile returns the namespace and the kind of file that the path names.
func (s *Server) namedFile(r *Request) (namespace string, kind *sitefile.Kind, err error) {
	if kind = sitefile.Named(r.param("file")); kind == nil {
		return "", nil, wire.Invalidf("file", "%q is not one of %s", clip(r.param("file")), strings.Join(sitefile.Names(), ", "))
	}
	namespace, err = s.namespaceOf("name", r.param("name"))
	return namespace, kind, err
}

func (s *Server) putFile(r *Request) error {
	namespace, kind, err := s.namedFile(r)
	if err != nil {
		return err
	}
	data, err := kind.Clean(r.HTTP.PostBody())
	if err != nil {
		return invalid(kind.Name, err)
	} else if len(data) > wire.MaxDomainFile {
		return wire.Problemf(http.StatusRequestEntityTooLarge, "has %d bytes in UTF-8, and the limit is %d", len(data), wire.MaxDomainFile).In(kind.Name)
	}
	if _, err := s.readDomain(r.Ctx, namespace, mustBeActive); err != nil {
		return err
	}
	file, err := s.cfg.Core.PutFile(r.Ctx, data)
	if err != nil {
		return err
	}
	if err = s.replaceFile(r, kind, file); wire.StatusOf(err) != 0 {
		s.discard(r.Ctx, file) // after any other error, the domain may name it
	}
	return err
}

func (s *Server) deleteFile(r *Request) error {
	_, kind, err := s.namedFile(r)
	if err != nil {
		return err
	}
	return s.replaceFile(r, kind, domains.File{})
}

// replaceFile takes the zero File for none.
func (s *Server) replaceFile(r *Request, kind *sitefile.Kind, file domains.File) error {
	action, detail := "domain.upload", fmt.Sprintf("%s, %d bytes", kind.Name, file.Bytes)
	if file.ID == "" {
		action, detail = "domain.delete-file", kind.Name
	}
	var old domains.File
	_, err := s.editDomain(r, func(d *domains.Domain) error {
		if d.Files == nil {
			d.Files = map[string]domains.File{}
		}
		if old, d.Files[kind.Name] = d.Files[kind.Name], file; file.ID == "" {
			delete(d.Files, kind.Name)
		}
		return nil
	}, action, detail)
	if err != nil {
		return err
	}
	s.discard(r.Ctx, old)
	return r.noContent()
}

func (s *Server) getFile(r *Request) error {
	namespace, kind, err := s.namedFile(r)
	if err != nil {
		return err
	}
	data, err := s.readFile(r.Ctx, namespace, kind.Name)
	if errors.Is(err, store.ErrNotFound) {
		return wire.Problemf(http.StatusNotFound, "the domain has no %s", kind.Name)
	} else if err != nil {
		return err
	}
	kind.Write(r.HTTP, data)
	return nil
}

// readFile gets a file from the store, even if it is replaced meanwhile.
func (s *Server) readFile(ctx context.Context, namespace, name string) ([]byte, error) {
	var missing domains.File
	for range 5 {
		d, err := s.readDomain(ctx, namespace, mustExist)
		if err != nil {
			return nil, err
		}
		// One that is still named, and still missing, was replaced while a backup was made.
		file, named := d.Files[name]
		if !named || file == missing {
			return nil, store.ErrNotFound
		}
		if doc, err := s.cfg.Core.ReadDocument(ctx, domains.FileKind, file.ID); err != nil || doc.Version > 0 {
			return doc.Data, err
		}
		missing = file
	}
	return nil, core.ErrRaced
}
