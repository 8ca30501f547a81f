package visit

import "bytes"

// maxLanguages bounds the work on one Accept-Language.
const maxLanguages = 32

// Language returns the tag that an Accept-Language header prefers: the first of those with the highest
// weight. It is nil if there is none. x/text reads this header too, but allocates.
func Language(header []byte) (preferred []byte) {
	most := 0
	for i := 0; i < maxLanguages && len(header) > 0 && most < 1000; i++ {
		var item []byte
		item, header, _ = bytes.Cut(header, []byte(","))
		tag, parameter, _ := bytes.Cut(item, []byte(";"))
		if tag = bytes.TrimSpace(tag); len(tag) > 0 && tag[0] != '*' && weight(parameter) > most {
			preferred, most = tag, weight(parameter)
		}
	}
	return preferred
}

// weight reads q=0.8 as 800, and anything malformed as 0.
func weight(parameter []byte) (thousandths int) {
	if parameter = bytes.TrimSpace(parameter); len(parameter) == 0 {
		return 1000
	}
	name, number, _ := bytes.Cut(parameter, []byte("="))
	whole, fraction, _ := bytes.Cut(bytes.TrimSpace(number), []byte("."))
	if !bytes.EqualFold(bytes.TrimSpace(name), []byte("q")) || len(whole) != 1 || whole[0] != '0' && whole[0] != '1' {
		return 0
	}
	thousandths, unit := 1000*int(whole[0]-'0'), 100
	for _, digit := range fraction {
		if digit < '0' || digit > '9' {
			return 0
		}
		thousandths, unit = thousandths+unit*int(digit-'0'), unit/10
	}
	return min(thousandths, 1000)
}
