// Outlines on a 24 by 24 grid, from Lucide. See licenses.txt.
export const icons = {
