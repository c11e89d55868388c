SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE FUNCTION public.promptweld_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'this table is immutable'; END $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.promptweld_active (
    tenant text NOT NULL,
    key text NOT NULL,
    locale text NOT NULL,
    version_id text NOT NULL
);

CREATE TABLE public.promptweld_audit (
    id bigint NOT NULL,
    tenant text NOT NULL,
    action text NOT NULL,
    actor text NOT NULL,
    version_id text NOT NULL,
    at timestamp without time zone NOT NULL
);

CREATE TABLE public.promptweld_credentials (
    id text NOT NULL,
    tenant text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    token_digest text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    expires_at timestamp without time zone,
    revoked_at timestamp without time zone
);

CREATE TABLE public.promptweld_revision (
    version_num character varying(32) NOT NULL
);

CREATE TABLE public.promptweld_versions (
    id text NOT NULL,
    tenant text NOT NULL,
    key text NOT NULL,
    locale text NOT NULL,
    number integer NOT NULL,
    body text NOT NULL,
    author text NOT NULL,
    note text NOT NULL,
    default_version text NOT NULL,
    default_digest text NOT NULL,
    placeholders json NOT NULL,
    created_at timestamp without time zone NOT NULL
);

INSERT INTO public.promptweld_active VALUES ('acme', 'tone', '*', '458483e9425c475390dee6baa035e481');
INSERT INTO public.promptweld_active VALUES ('acme', 'welcome', 'zh', 'fa629fed63934888ae5d6bedaeb67c8d');
INSERT INTO public.promptweld_active VALUES ('公司:1', 'policy', '*', '135b7dd9ecc14d17936987d37db27c49');

INSERT INTO public.promptweld_audit VALUES (1, 'acme', 'activate', 'bob', '458483e9425c475390dee6baa035e481', '2027-01-02 12:25:35.041081');
INSERT INTO public.promptweld_audit VALUES (2, 'acme', 'activate', 'bob', '508aeea37caa42c3b6a349160846bc3b', '2027-01-02 12:25:35.045284');
INSERT INTO public.promptweld_audit VALUES (3, 'acme', 'activate', 'cy', '458483e9425c475390dee6baa035e481', '2027-01-02 12:25:35.047554');
INSERT INTO public.promptweld_audit VALUES (4, 'acme', 'activate', 'bob', '3fc4844fa84d4b18b113cc7897c4c7ab', '2027-01-02 12:25:35.05112');
INSERT INTO public.promptweld_audit VALUES (5, 'acme', 'activate', 'bob', 'fa629fed63934888ae5d6bedaeb67c8d', '2027-01-02 12:25:35.05461');
INSERT INTO public.promptweld_audit VALUES (6, 'acme', 'deactivate', 'cy', '3fc4844fa84d4b18b113cc7897c4c7ab', '2027-01-02 12:25:35.056604');
INSERT INTO public.promptweld_audit VALUES (7, '公司:1', 'activate', 'bob', '135b7dd9ecc14d17936987d37db27c49', '2027-01-02 12:25:35.063354');

INSERT INTO public.promptweld_credentials VALUES ('f2a8ccff1892', 'acme', 'ann', 'admin', 'sha256:9c66a9ea9c19cf72f15280184595de693960a89b95fc13a5dbb559d6f97b3747', '2027-01-02 12:25:35.064158', NULL, NULL);
INSERT INTO public.promptweld_credentials VALUES ('11fa045db357', 'acme', 'app', 'service', 'sha256:f513b1d92138c02a4fc37a083c7f4fcd892cfb4c6d456d30e06931d0523528e2', '2027-01-02 12:25:35.065468', '2126-12-09 12:25:35.065468', NULL);
INSERT INTO public.promptweld_credentials VALUES ('d1cd2ee8c9c3', 'acme', 'old', 'editor', 'sha256:fbd25df4b3123ef95e5398a38c38ba85c66004dcbca82b165cc407f66c593f78', '2027-01-02 12:25:35.066787', '2027-01-02 12:25:35.066788', NULL);
INSERT INTO public.promptweld_credentials VALUES ('364dd2563fcd', 'acme', 'gone', 'reader', 'sha256:40e9e54e1a293ad6d627e21651243a3550b369fe64a5cb34772c09ab50e87e66', '2027-01-02 12:25:35.067878', NULL, '2027-01-02 12:25:35.069231');

INSERT INTO public.promptweld_revision VALUES ('0001');

INSERT INTO public.promptweld_versions VALUES ('458483e9425c475390dee6baa035e481', 'acme', 'tone', '*', 1, 'Be kind.', 'ann', 'The first', '1.0', 'sha256:213c22ed7234eb11116e1e88f314c73cb3a019b5c87fe224b6ce5665bd9ec50e', '[]', '2027-01-02 12:25:35.036928');
INSERT INTO public.promptweld_versions VALUES ('508aeea37caa42c3b6a349160846bc3b', 'acme', 'tone', '*', 2, 'Be "plain"; it''s 100% fine.

  - Indented \ 🙂', 'ann', '', '1.0', 'sha256:213c22ed7234eb11116e1e88f314c73cb3a019b5c87fe224b6ce5665bd9ec50e', '[]', '2027-01-02 12:25:35.04302');
INSERT INTO public.promptweld_versions VALUES ('3fc4844fa84d4b18b113cc7897c4c7ab', 'acme', 'welcome', '*', 1, 'Speak of %topics%.', 'ann', '', '1.0', 'sha256:a8221a32ff3aa5c51f193b748117f96567767d7cc1233b148d5c97bd3b634644', '["topics"]', '2027-01-02 12:25:35.048934');
INSERT INTO public.promptweld_versions VALUES ('fa629fed63934888ae5d6bedaeb67c8d', 'acme', 'welcome', 'zh', 2, '%company%：请谈%topics%。', 'ann', '中文', '1.0', 'sha256:7842fe2019b65bbe85ef961619f0c258444ff9f95d46effe70e7ef497cd98270', '["company", "topics"]', '2027-01-02 12:25:35.052485');
INSERT INTO public.promptweld_versions VALUES ('06f674abcede424ebb57a0b8820ee276', 'acme', 'policy', '*', 1, 'Ask twice. %safety%', 'ann', '', '1.0', 'sha256:b6790bbab71f4affb50e4e142fa2f5ca5100e19113f366148086d0d5cb55df6d', '["safety"]', '2027-01-02 12:25:35.058645');
INSERT INTO public.promptweld_versions VALUES ('135b7dd9ecc14d17936987d37db27c49', '公司:1', 'policy', '*', 1, 'Ask once. %freeze%
%safety%', 'ann', '', '1.0', 'sha256:b6790bbab71f4affb50e4e142fa2f5ca5100e19113f366148086d0d5cb55df6d', '["freeze", "safety"]', '2027-01-02 12:25:35.060651');

ALTER TABLE ONLY public.promptweld_active
    ADD CONSTRAINT promptweld_active_pkey PRIMARY KEY (tenant, key, locale);

ALTER TABLE ONLY public.promptweld_active
    ADD CONSTRAINT promptweld_active_version_id_key UNIQUE (version_id);

ALTER TABLE ONLY public.promptweld_audit
    ADD CONSTRAINT promptweld_audit_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.promptweld_credentials
    ADD CONSTRAINT promptweld_credentials_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.promptweld_credentials
    ADD CONSTRAINT promptweld_credentials_token_digest_key UNIQUE (token_digest);

ALTER TABLE ONLY public.promptweld_revision
    ADD CONSTRAINT promptweld_revision_pkc PRIMARY KEY (version_num);

ALTER TABLE ONLY public.promptweld_versions
    ADD CONSTRAINT promptweld_versions_id_tenant_key_locale_key UNIQUE (id, tenant, key, locale);

ALTER TABLE ONLY public.promptweld_versions
    ADD CONSTRAINT promptweld_versions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.promptweld_versions
    ADD CONSTRAINT promptweld_versions_tenant_key_number_key UNIQUE (tenant, key, number);

CREATE INDEX promptweld_audit_by_tenant ON public.promptweld_audit USING btree (tenant, id);

CREATE INDEX promptweld_audit_by_version ON public.promptweld_audit USING btree (version_id);

CREATE TRIGGER promptweld_audit_frozen BEFORE UPDATE ON public.promptweld_audit FOR EACH ROW EXECUTE FUNCTION public.promptweld_refuse();

CREATE TRIGGER promptweld_versions_frozen BEFORE UPDATE ON public.promptweld_versions FOR EACH ROW EXECUTE FUNCTION public.promptweld_refuse();

ALTER TABLE ONLY public.promptweld_active
    ADD CONSTRAINT promptweld_active_version_id_tenant_key_locale_fkey FOREIGN KEY (version_id, tenant, key, locale) REFERENCES public.promptweld_versions(id, tenant, key, locale);

ALTER TABLE ONLY public.promptweld_audit
    ADD CONSTRAINT promptweld_audit_version_id_fkey FOREIGN KEY (version_id) REFERENCES public.promptweld_versions(id);
