package importer

import "strings"

// maxWords is more than any directive that matters here has.
const maxWords = 8

// A directive is the words of nginx's configuration up to a ; { or }, which is its end. At the end
// of the file that is 0.
type directive struct {
	line  int
	words []string
	end   byte
}

func (s *scanner) directive() (d directive) {
	for {
		s.skipWhile(isSpace)
		if d.words == nil {
			d.line = s.line
		}
		switch {
		case len(s.peek(1)) == 0:
			return d
		case s.at("#"):
			s.skipLine()
		case s.at(";") || s.at("{") || s.at("}"):
			d.end = s.next()
			return d
		default:
			if s.nginxWord(); len(d.words) < maxWords {
				d.words = append(d.words, string(s.text))
			}
		}
	}
}

var nginxEscapes = map[byte]byte{'"': '"', '\'': '\'', '\\': '\\', 't': '\t', 'r': '\r', 'n': '\n'}

// nginxWord reads one word. Within it # and } are plain characters, and so is the { of ${name}.
func (s *scanner) nginxWord() {
	s.text = s.text[:0]
	var last byte
	within := func(b byte) bool { return !isSpace(b) && b != ';' && (b != '{' || last == '$') }
	if s.at(`"`) || s.at("'") {
		quote := s.next()
		within = func(b byte) bool { return b != quote }
		defer s.next()
	}
	for s.atByte(within) {
		if last = s.next(); last != '\\' {
			s.keep(last)
		} else if b := s.next(); nginxEscapes[b] != 0 {
			s.keep(nginxEscapes[b])
		} else {
			s.keep('\\')
			s.keep(b)
		}
	}
}

// is reports whether the directive has a name and that many arguments.
func (d directive) is(name string, arguments int) bool {
	return len(d.words) == 1+arguments && d.words[0] == name
}

// variable writes ${name} as $name. Such names ignore case.
func variable(word string) string {
	return strings.ToLower(strings.NewReplacer("{", "", "}", "").Replace(word))
}
