-- phpMyAdmin SQL Dump
-- version 5.2.1

SET SQL_MODE = "NO_AUTO_VALUE_ON_ZERO";
START TRANSACTION;
SET time_zone = "+02:00";

--
-- Table structure for table `go_url`
--

CREATE TABLE `go_url` (
  `keyword` varchar(100) NOT NULL,
  `url` text NOT NULL,
  `title` text DEFAULT NULL,
  `timestamp` timestamp NOT NULL DEFAULT current_timestamp(),
  `ip` varchar(41) NOT NULL,
  `clicks` int(10) UNSIGNED NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

INSERT INTO `go_url` (`keyword`, `url`, `title`, `timestamp`, `ip`, `clicks`) VALUES
(0x706d61, 0x68747470733a2f2f6578616d706c652e636f6d2f706d61, 'It''s here', '2024-08-15 12:00:00', '192.0.2.1', 3),
('pmb', 'https://example.com/pmb', '', '0000-00-00 00:00:00', '192.0.2.1', 0);

ALTER TABLE `go_url`
  ADD PRIMARY KEY (`keyword`);
COMMIT;
