BEGIN TRANSACTION;
CREATE TABLE promptweld_active (
	tenant TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	locale TEXT NOT NULL, 
	version_id TEXT NOT NULL, 
	PRIMARY KEY (tenant, "key", locale), 
	FOREIGN KEY(version_id, tenant, "key", locale) REFERENCES promptweld_versions (id, tenant, "key", locale), 
	UNIQUE (version_id)
);
INSERT INTO "promptweld_active" VALUES('acme','tone','*','458483e9425c475390dee6baa035e481');
INSERT INTO "promptweld_active" VALUES('acme','welcome','zh','fa629fed63934888ae5d6bedaeb67c8d');
INSERT INTO "promptweld_active" VALUES('公司:1','policy','*','135b7dd9ecc14d17936987d37db27c49');
CREATE TABLE promptweld_audit (
	id BIGINT NOT NULL, 
	tenant TEXT NOT NULL, 
	action TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	version_id TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(version_id) REFERENCES promptweld_versions (id)
);
INSERT INTO "promptweld_audit" VALUES(1,'acme','activate','bob','458483e9425c475390dee6baa035e481','2027-01-02 12:25:35.041081');
INSERT INTO "promptweld_audit" VALUES(2,'acme','activate','bob','508aeea37caa42c3b6a349160846bc3b','2027-01-02 12:25:35.045284');
INSERT INTO "promptweld_audit" VALUES(3,'acme','activate','cy','458483e9425c475390dee6baa035e481','2027-01-02 12:25:35.047554');
INSERT INTO "promptweld_audit" VALUES(4,'acme','activate','bob','3fc4844fa84d4b18b113cc7897c4c7ab','2027-01-02 12:25:35.051120');
INSERT INTO "promptweld_audit" VALUES(5,'acme','activate','bob','fa629fed63934888ae5d6bedaeb67c8d','2027-01-02 12:25:35.054610');
INSERT INTO "promptweld_audit" VALUES(6,'acme','deactivate','cy','3fc4844fa84d4b18b113cc7897c4c7ab','2027-01-02 12:25:35.056604');
INSERT INTO "promptweld_audit" VALUES(7,'公司:1','activate','bob','135b7dd9ecc14d17936987d37db27c49','2027-01-02 12:25:35.063354');
CREATE TABLE promptweld_credentials (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	token_digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	revoked_at DATETIME, 
	PRIMARY KEY (id), 
	UNIQUE (token_digest)
);
INSERT INTO "promptweld_credentials" VALUES('f2a8ccff1892','acme','ann','admin','sha256:9c66a9ea9c19cf72f15280184595de693960a89b95fc13a5dbb559d6f97b3747','2027-01-02 12:25:35.064158',NULL,NULL);
INSERT INTO "promptweld_credentials" VALUES('11fa045db357','acme','app','service','sha256:f513b1d92138c02a4fc37a083c7f4fcd892cfb4c6d456d30e06931d0523528e2','2027-01-02 12:25:35.065468','2126-12-09 12:25:35.065468',NULL);
INSERT INTO "promptweld_credentials" VALUES('d1cd2ee8c9c3','acme','old','editor','sha256:fbd25df4b3123ef95e5398a38c38ba85c66004dcbca82b165cc407f66c593f78','2027-01-02 12:25:35.066787','2027-01-02 12:25:35.066788',NULL);
INSERT INTO "promptweld_credentials" VALUES('364dd2563fcd','acme','gone','reader','sha256:40e9e54e1a293ad6d627e21651243a3550b369fe64a5cb34772c09ab50e87e66','2027-01-02 12:25:35.067878',NULL,'2027-01-02 12:25:35.069231');
CREATE TABLE promptweld_revision (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT promptweld_revision_pkc PRIMARY KEY (version_num)
);
INSERT INTO "promptweld_revision" VALUES('0001');
CREATE TABLE promptweld_versions (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	locale TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	author TEXT NOT NULL, 
	note TEXT NOT NULL, 
	default_version TEXT NOT NULL, 
	default_digest TEXT NOT NULL, 
	placeholders JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (tenant, "key", number), 
	UNIQUE (id, tenant, "key", locale)
);
INSERT INTO "promptweld_versions" VALUES('458483e9425c475390dee6baa035e481','acme','tone','*',1,'Be kind.','ann','The first','1.0','sha256:213c22ed7234eb11116e1e88f314c73cb3a019b5c87fe224b6ce5665bd9ec50e','[]','2027-01-02 12:25:35.036928');
INSERT INTO "promptweld_versions" VALUES('508aeea37caa42c3b6a349160846bc3b','acme','tone','*',2,'Be "plain"; it''s 100% fine.

  - Indented \ 🙂','ann','','1.0','sha256:213c22ed7234eb11116e1e88f314c73cb3a019b5c87fe224b6ce5665bd9ec50e','[]','2027-01-02 12:25:35.043020');
INSERT INTO "promptweld_versions" VALUES('3fc4844fa84d4b18b113cc7897c4c7ab','acme','welcome','*',1,'Speak of %topics%.','ann','','1.0','sha256:a8221a32ff3aa5c51f193b748117f96567767d7cc1233b148d5c97bd3b634644','["topics"]','2027-01-02 12:25:35.048934');
INSERT INTO "promptweld_versions" VALUES('fa629fed63934888ae5d6bedaeb67c8d','acme','welcome','zh',2,'%company%：请谈%topics%。','ann','中文','1.0','sha256:7842fe2019b65bbe85ef961619f0c258444ff9f95d46effe70e7ef497cd98270','["company", "topics"]','2027-01-02 12:25:35.052485');
INSERT INTO "promptweld_versions" VALUES('06f674abcede424ebb57a0b8820ee276','acme','policy','*',1,'Ask twice. %safety%','ann','','1.0','sha256:b6790bbab71f4affb50e4e142fa2f5ca5100e19113f366148086d0d5cb55df6d','["safety"]','2027-01-02 12:25:35.058645');
INSERT INTO "promptweld_versions" VALUES('135b7dd9ecc14d17936987d37db27c49','公司:1','policy','*',1,'Ask once. %freeze%
%safety%','ann','','1.0','sha256:b6790bbab71f4affb50e4e142fa2f5ca5100e19113f366148086d0d5cb55df6d','["freeze", "safety"]','2027-01-02 12:25:35.060651');
CREATE INDEX promptweld_audit_by_tenant ON promptweld_audit (tenant, id);
CREATE INDEX promptweld_audit_by_version ON promptweld_audit (version_id);
CREATE TRIGGER promptweld_versions_frozen BEFORE UPDATE ON promptweld_versions FOR EACH ROW BEGIN SELECT RAISE(ABORT, 'this table is immutable'); END;
CREATE TRIGGER promptweld_audit_frozen BEFORE UPDATE ON promptweld_audit FOR EACH ROW BEGIN SELECT RAISE(ABORT, 'this table is immutable'); END;
COMMIT;
